"""The Arrow streams, read by the real pyarrow and DuckDB. `./dev test arrow` runs these."""

import duckdb
import pyarrow
import pytest

import isotop

STEPS = 1400  # Enough rows of `processes` for more than one batch.


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    with isotop.Recorder(folder) as recorder:
        for step in range(STEPS):
            recorder.add(isotop.demo(step))
    return isotop.Recording(folder)


def read(source):
    table = pyarrow.table(source)
    table.validate(full=True)
    return table


@pytest.mark.parametrize("name", isotop.demo().tables)
def test_a_snapshots_table_has_its_rows_with_null_for_unknown(name):
    table = isotop.demo().table(name)
    assert read(table).to_pylist() == [row.to_dict() for row in table]
    assert read(table[::-2]).to_pylist() == [row.to_dict() for row in table[::-2]]
    assert read(table[:0]).column_names == table.columns


def test_a_name_that_is_not_utf8_becomes_valid_text(python_child):
    child = python_child("open('/proc/self/comm', 'wb').write(b'a\\xffb')")
    table = isotop.snapshot(without="all", interval=0).processes.where(pid=child.pid)
    assert read(table)["name"].to_pylist() == ["a\ufffdb"]


def test_a_recording_comes_in_batches(recording):
    batches = list(pyarrow.RecordBatchReader.from_stream(recording.table("processes")))
    count = len(isotop.demo().processes)
    assert len(batches) > 1 and sum(map(len, batches)) == STEPS * count
    last = isotop.demo(STEPS - 1)
    assert pyarrow.Table.from_batches(batches)[-count:].to_pylist() == [
        {"sample_unix": last.time_unix, **row} for row in last.processes]


def test_duckdb_agrees_with_the_snapshots(recording):
    start = isotop.demo().time_unix
    history = recording.table("processes", since=start + 10, until=start + 19,
                              columns="pid,cpu", where="name=make")
    expected = [isotop.demo(step).processes.where(name="make")[0].cpu_percent
                for step in range(10, 20)]
    rows = duckdb.from_arrow(history).order("sample_unix").fetchall()
    assert [row[2] for row in rows] == expected
    assert duckdb.sql("select count(*) from history").fetchall() == [(10,)]


def test_groups_have_their_totals(recording):
    first = isotop.demo()
    groups = read(recording.table("processes", until=first.time_unix, group_by="user"))
    assert groups.drop_columns("sample_unix").to_pylist() == list(map(dict, first.group_by("user")))


def test_a_column_is_null_where_its_source_was_off(tmp_path):
    with isotop.Recorder(tmp_path) as recorder:
        for demand in ("", "oom"):
            recorder.add(isotop.snapshot(demand, without="all", interval=0))
    table = read(isotop.Recording(tmp_path).table("processes", columns="oom_score", where="pid=1"))
    assert [score is None for score in table["oom_score"].to_pylist()] == [True, False]
