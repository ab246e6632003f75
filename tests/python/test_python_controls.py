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


def test_a_query_takes_a_snapshot_that_answers_it(python_child):
    child = python_child()
    query = {"columns": "pid,command", "where": f"pid={child.pid}"}
    row, = isotop.snapshot(query=query).to_dict(**query)["processes"]
    assert row["pid"] == child.pid and "stdin.read" in row["command"]
    with pytest.raises(TypeError, match="a query is a mapping"):
        isotop.snapshot(query="pid=1")


def test_controls_refuse_what_is_no_pid_or_no_snapshot():
    with isotop.Collector() as collector:
        collector.sample()
        for pid in (2**32 + os.getpid(), 0, -1):
            with pytest.raises(ProcessLookupError):
                collector.invalidate(pid)
        with pytest.raises(TypeError, match="takes a Snapshot"):
            collector.rejoin(None)


@pytest.mark.parametrize("query", [None, {"tables": "totals"}])
def test_the_options_of_totals_demand_them(python_child, query):
    child = python_child()
    by_user = isotop.snapshot(interval=0.1, query=query, totals_by="user")
    assert by_user.totals.column("group") == ["root"]

    rules = [f"child:pid={child.pid}", "absent:command=a,b"]
    totals = isotop.snapshot(interval=0.1, query=query, totals_group=rules).totals
    assert [(row.group, row.members) for row in totals] == [("absent", 0), ("child", 1)]
