"""Plain values and groups."""

import json
import os

import pandas
import pytest

import isotop


def assert_rows_equal_json(snapshot):
    document = snapshot.to_dict()
    assert [name for name in isotop.schema.tables if name in document] == snapshot.tables
    assert (document["complete"], document["sources"], document["missing"]) == (
        snapshot.complete, snapshot.sources, snapshot.missing)
    for name in snapshot.tables:
        info, table = isotop.schema.tables[name], snapshot.table(name)
        objects = [document[name]] if info.single else document[name]
        assert len(objects) == len(table)
        for row, expected in zip(table, objects):
            for column, value in row.items():
                assert value == expected[column], (name, column)
                if value is None:
                    assert info.columns[column].optional, (name, column)
                    assert name in ("sampler", "source_status") or (
                        row.state_of(column) in expected["states"].values())
                else:
                    assert type(value) is info.columns[column].type


def test_every_live_cell_is_what_json_has(python_child):
    python_child("open('/proc/self/comm', 'wb').write(b'\"\\n\\xff\\xed\\xa0\\x80\\xe2\\x82')")
    assert_rows_equal_json(isotop.snapshot("all", interval=0.1))


def test_every_demo_cell_is_what_json_has():
    snapshot = isotop.demo(7)
    assert snapshot.demo and snapshot.tables == list(isotop.schema.tables)
    assert_rows_equal_json(snapshot)
    assert not isotop.snapshot(interval=0).demo
    with pytest.raises(ValueError, match="-1"):
        isotop.demo(-1)


def test_to_dict_is_what_the_command_prints(run, build_root):
    def printed(*flags):
        return json.loads(run(build_root / "cli" / "isotop-dump", "--demo", "--json",
                              *flags).stdout)

    snapshot = isotop.demo()
    assert snapshot.to_dict() == printed()
    grouped = printed("--group-by", "unit")
    assert snapshot.to_dict(group_by="unit") == grouped
    assert len(snapshot.group_by("unit")) == len(grouped["groups"]) > 1
    for group, expected in zip(snapshot.group_by("unit"), grouped["groups"]):
        assert group.items() <= expected.items()
        assert json.loads(json.dumps(group.to_dict())) == {key: expected[key] for key in group}


def test_keywords_narrow_the_json(python_child):
    child = python_child("os.nice(9)")
    document = isotop.snapshot(interval=0).to_dict(
        columns=["pid", "ppid"], where=[f"ppid={os.getpid()}", f"nice>{os.nice(0)}"],
        tables="processes", top=None)
    row, = document["processes"]
    assert (row["pid"], row["ppid"]) == (child.pid, os.getpid()) and "name" not in row
    assert "cpus" not in document


@pytest.fixture
def twins(python_child):
    return lambda: python_child("open('/proc/self/comm', 'w').write('twin')")


def test_groups_add_up_and_say_what_they_lack(twins):
    with isotop.Collector() as collector:
        twins()
        collector.settle(0.05)
        twins()
        snapshot = collector.sample()
    members = snapshot.processes.where(name="twin")
    groups = snapshot.group_by("name")
    group, = [group for group in groups if group.name == "twin"]
    assert group.members == 2 and "name='twin', members=2" in repr(group)
    assert group.rss_bytes == sum(members.column("rss_bytes"))
    assert (group.unknown_members("rss_bytes"), group.unknown_members("cpu_percent")) == (0, 1)
    assert group["cpu_percent"] == members[0].cpu_percent
    assert pandas.DataFrame(groups)["members"].sum() == len(snapshot.processes)
    with pytest.raises(AttributeError, match="nice"):
        group.nice


def test_a_total_of_nothing_known_is_none():
    with isotop.Collector() as collector:
        group, = collector.sample().group_by("uid", sort="rss", top=1)
    assert group.uid == os.geteuid()
    assert group.cpu_percent is None and group.state_of("cpu_percent") == "pending"


def test_a_bad_query_is_named():
    snapshot = isotop.snapshot(interval=0)
    with pytest.raises(isotop.OptionError, match="colour"):
        snapshot.group_by("colour")
    with pytest.raises(isotop.OptionError, match="limit"):
        snapshot.to_dict(limit=3)


@pytest.mark.parametrize("column, value, pids", [
    ("command", "*serve*", [1400]),
    ("name", "*N*", []),
    ("name", "nginx", [810, 811]),
    ("uid", "33", [811, 1400]),
    ("rss_bytes", "840M", [720]),
])
def test_both_ways_to_say_where_agree(column, value, pids):
    snapshot = isotop.demo()
    condition = f"{column}={value}"
    assert [row["pid"] for row in snapshot.to_dict(where=condition)["processes"]] == pids
    assert snapshot.processes.where(**{column: value}).column("pid") == pids
    assert snapshot.processes[::-1].where(condition).column("pid") == pids[::-1]


def test_a_rows_own_value_finds_that_row(python_child):
    child = python_child("open('/proc/self/comm', 'wb').write(b' a*\\xff ')")
    processes = isotop.snapshot(interval=0, scope_pids=[child.pid]).processes
    for column, value in processes[0].items():
        assert processes.where(**{column: value}).column("pid") == [child.pid], column
    with pytest.raises(isotop.OptionError, match="not a number"):
        processes.where("rss>much")
