"""Tables and rows, against what the test's own children did and what psutil says."""

import copy
import json
import os
import pickle

import pandas
import psutil
import pytest

import isotop


@pytest.fixture
def collector():
    with isotop.Collector() as collector:
        yield collector


def test_a_process_has_what_psutil_reads(collector, python_child, wait_until):
    child = python_child("os.nice(7)\nballast = b'x' * (40 << 20)")
    peer = psutil.Process(child.pid)
    wait_until(lambda: peer.status() == "sleeping")
    row = collector.settle(0).process(child.pid)
    assert isinstance(row, isotop.rows.Process)
    assert (row.pid, row.ppid, row.name, row.state) == (child.pid, os.getpid(), peer.name(), "S")
    assert (row.nice, row.uid, row.thread_count) == (peer.nice(), os.geteuid(), 1)
    assert (row.command, row.exe) == (" ".join(peer.cmdline()), peer.exe())
    assert row.kernel_thread is False
    assert row.virtual_bytes == peer.memory_info().vms
    assert 40 << 20 < row.rss_bytes < 80 << 20
    assert row.cpu_seconds == pytest.approx(sum(peer.cpu_times()[:2]), abs=0.03)


def test_a_row_of_another_table_knows_its_process(collector, python_child):
    child = python_child()
    snapshot = collector.settle(0)
    arguments = snapshot.arguments.where(pid=child.pid)
    assert arguments.column("argument") == child.args
    assert arguments[1].owner() == snapshot.process(child.pid)
    assert arguments[1].process_name == snapshot.process(child.pid).name
    assert snapshot.cpus[0].owner() is None


def test_unknown_is_none_and_says_why(collector, python_child):
    daemon = python_child("os.setsid()")
    me = collector.sample().process(os.getpid())
    assert me.cpu_percent is None and me.state_of("cpu_percent") is isotop.State.PENDING
    assert me.oom_score is None and me.state_of("oom_score") == "off"
    assert me.age_of("oom_score") is None
    assert me.state_of("rss_bytes") == "known"
    assert "cpu_percent=<pending>" in repr(me)

    collector.set_demand("oom")
    snapshot = collector.settle(0.05)
    me, daemon = snapshot.process(os.getpid()), snapshot.process(daemon.pid)
    assert me.cpu_percent >= 0 and me.oom_rank >= 1
    assert 0 < me.age_of("oom_score") < 60 and me.is_partial("oom_score") is False
    assert daemon.terminal is None and daemon.state_of("terminal") == "none"


def test_a_value_that_was_cut_is_partial(collector, spawn):
    child = spawn("sleep", "600", *["0" * 1000] * 40)
    assert collector.settle(0).process(child.pid).is_partial("command")


def test_columns_that_are_off_are_no_keys(collector):
    processes = collector.sample().processes
    assert "oom_score" not in processes.columns and "oom_score" not in processes[0]
    assert list(processes[0].to_dict()) == processes.columns
    assert processes[0]["pid"] == 1


def test_a_table_that_is_off_is_not_empty_but_absent():
    snapshot = isotop.snapshot(without="commands", interval=0)
    assert "arguments" not in snapshot.tables and "processes" in snapshot.tables
    with pytest.raises(isotop.AbsentTableError, match="demand the source 'commands'"):
        snapshot.arguments


@pytest.mark.parametrize("source, ask", [
    ("process_detail", lambda snapshot: snapshot.processes.where(cwd="/")),
    ("oom", lambda snapshot: snapshot.processes[:0].where(pid=1, oom_score=0)),
    ("memory_detail", lambda snapshot: snapshot.processes.top("pss_bytes", 1)),
    ("oom", lambda snapshot: snapshot.to_dict(where="oom_score>0")),
    ("memory_detail", lambda snapshot: snapshot.to_json(sort="pss")),
    ("threads", lambda snapshot: snapshot.to_dict(tables="threads")),
    ("life_events", lambda snapshot: snapshot.to_dict(tables="life_events")),
    ("commands", lambda snapshot: snapshot.to_dict(user="root")),
    ("commands", lambda snapshot: snapshot.group_by("unit")),
    ("threads", lambda snapshot: snapshot.threads),
])
def test_a_query_of_what_is_off_names_the_source_to_demand(source, ask):
    with isotop.Collector(without="all") as collector:
        with pytest.raises(isotop.AbsentSourceError, match=f"demand the source '{source}'"):
            ask(collector.sample())
        collector.set_demand({source})
        assert ask(collector.sample()) is not None


def test_wrong_names_are_answered_with_the_right_ones(collector):
    snapshot = collector.sample()
    with pytest.raises(KeyError, match="'procs'.*processes"):
        snapshot.table("procs")
    with pytest.raises(KeyError, match="'socket'.*sockets"):
        snapshot.status_of("socket")
    with pytest.raises(KeyError, match="'rss'.*rss_bytes"):
        snapshot.processes.column("rss")
    with pytest.raises(KeyError, match="'rss'"):
        snapshot.processes[:0].where(pid=1, rss=1)
    with pytest.raises(AttributeError):
        snapshot.processes[0].rss
    with pytest.raises(AttributeError):
        snapshot.processes[0].pid = 2


def test_a_table_is_a_sequence(python_child):
    pids = [1, os.getpid(), python_child().pid, python_child().pid]
    with isotop.Collector(scope_pids=pids) as scoped:
        processes = scoped.sample().processes
    assert processes.column("pid") == [row.pid for row in processes] == sorted(pids)
    assert processes[-1].pid == max(pids)
    assert processes[1:][::-1].column("pid") == sorted(pids)[:0:-1]
    assert processes[1] == processes[1:][0] and processes[1] != processes[2]
    assert len({*processes, *processes}) == 4
    assert processes.where(ppid=os.getpid()).column("pid") == pids[2:]
    assert processes[:3].where(ppid=os.getpid(), pid=pids[3]).column("pid") == []
    with pytest.raises(IndexError, match="no row 4 among 4"):
        processes[4]


def test_changing_a_column_changes_no_snapshot(collector):
    processes = collector.sample().processes
    processes.column("pid").clear()
    assert processes[0].pid == 1


def test_top_puts_unknown_last(collector, python_child):
    collector.settle(0.05)
    large = python_child("ballast = b'x' * (400 << 20)")
    processes = collector.sample().processes
    assert processes.top("rss_bytes", 1).column("pid") == [large.pid]
    assert len(processes.top("rss_bytes", 0)) == 0
    with pytest.raises(ValueError, match="-1"):
        processes.top("rss_bytes", -1)
    ranked = processes.top("argument_count")  # The background has not seen the newest process.
    assert len(ranked) == len(processes)
    assert ranked[0].argument_count is not None
    assert (ranked[-1].pid, ranked[-1].argument_count) == (large.pid, None)


@pytest.mark.parametrize("pid", [0, -1, 4194305, 2**32 + 1])
def test_no_process_has_an_impossible_pid(collector, pid):
    assert collector.sample().process(pid) is None


def test_parent_and_children(collector, python_child):
    child = python_child("import subprocess\nsubprocess.Popen(['cat'])")
    grandchild = psutil.Process(child.pid).children()[0]
    snapshot = collector.sample()
    me, row = snapshot.process(os.getpid()), snapshot.process(child.pid)
    assert row in me.children() and grandchild.pid not in [row.pid for row in me.children()]
    assert [row.pid for row in row.children()] == [grandchild.pid]
    assert {row.pid for row in me.children(recursive=True)} == {
        peer.pid for peer in psutil.Process().children(recursive=True)}
    assert snapshot.process(grandchild.pid).parent().parent() == me
    assert snapshot.processes.where(pid=child.pid)[0].parent() == me
    assert snapshot.process(1).parent() is None


def test_any_name_can_be_printed_and_its_bytes_can_be_had(collector, python_child):
    name = b"a\x1b[2J\xff\xe2\x82"
    child = python_child(f"open('/proc/self/comm', 'wb').write({name!r})")
    row = collector.sample().process(child.pid)
    assert row.name == "a\x1b[2J\ufffd\ufffd\ufffd"
    assert row.bytes_of("name") == name
    assert "\x1b" not in repr(row)
    with pytest.raises(TypeError, match="pid"):
        row.bytes_of("pid")


def test_pandas_takes_tables_and_rows_as_they_are(collector):
    processes = collector.sample().processes
    for rows in processes, list(processes):
        frame = pandas.DataFrame(rows)
        assert set(frame.columns) == set(processes.columns)
        assert list(frame["pid"]) == processes.column("pid")
        assert frame["cpu_percent"].isna().all()


def test_copies_are_safe_and_pickling_says_what_to_do(collector):
    row = collector.sample().process(os.getpid())
    copies = [copy.copy(row), copy.deepcopy(row)]
    with pytest.raises(TypeError, match="to_dict"):
        pickle.dumps(row)
    assert json.loads(json.dumps(row.to_dict())) == row
    del row
    assert [duplicate.ppid for duplicate in copies] == [os.getppid()] * 2


def test_no_column_hides_a_method():
    methods = set(dir(isotop.rows.ProcessRow))
    for table in isotop.schema.tables.values():
        assert not methods & set(table.columns)


def test_the_repr_of_a_row_loads_no_column(collector):
    processes = collector.sample().processes
    text = repr(processes[0])
    assert processes._cells.loaded == {}
    assert text.startswith(f"Process(pid=1, name={processes[0].name!r}, ")


def test_a_misspelt_column_gets_a_short_hint(collector):
    with pytest.raises(KeyError, match="did you mean 'command'") as error:
        collector.sample().processes.column("comand")
    assert len(str(error.value)) < 200


@pytest.mark.parametrize("column, hint", [
    ("rss", "did you mean 'rss_bytes'"),
    ("cpu", "did you mean 'cpu_percent'"),
    ("local_port", "it is in sockets"),
])
def test_a_short_form_or_a_column_of_another_table_gets_a_hint(collector, column, hint):
    processes = collector.sample().processes
    with pytest.raises(KeyError, match=hint):
        processes.top(column)
    with pytest.raises(AttributeError, match=hint):
        getattr(processes[0], column)
