"""The controls of a running collector, and a snapshot for one query."""

import os

import pytest

import isotop


def test_options_change_and_others_are_refused_by_name(python_child):
    child = python_child()
    with isotop.Collector() as collector:
        collector.set_options(scope_pids=[child.pid], period_ms=500)
        assert [process.pid for process in collector.sample().processes] == [child.pid]
        collector.set_options(scope_pids=None)
        assert os.getpid() in [process.pid for process in collector.sample().processes]
        with pytest.raises(isotop.OptionError, match="frame_path: can be set only when"):
            collector.set_options(frame_path="procfs")


def test_invalidate_and_rejoin(python_child):
    child = python_child()
    with isotop.Collector(scope_pids=child.pid, max_idle_age_ms=86400000) as collector:
        earlier = collector.settle(0.1)
        os.setpriority(os.PRIO_PROCESS, child.pid, 19)
        collector.invalidate(child.pid)
        with pytest.raises(ProcessLookupError):
            collector.invalidate(os.getpid())
        assert collector.sample().processes[0].nice == 19

        collector.set_demand("oom")
        collector.refresh()
        (process,) = collector.rejoin(earlier).processes
        assert (process.nice, process.oom_score_adj) == (earlier.processes[0].nice, 0)


def test_query_decides_what_is_read_and_how_long_that_takes():
    snapshot = isotop.snapshot(interval=86400, query={"columns": "pid,command"})
    assert "sockets" not in snapshot.tables and snapshot.complete
    assert "pytest" in snapshot.processes.where(pid=os.getpid())[0].command
    with pytest.raises(isotop.OptionError, match="'commands' is switched off"):
        isotop.snapshot(without="commands", query={"columns": "command"})
