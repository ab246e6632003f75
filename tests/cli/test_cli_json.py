"""--json and --csv against the real kernel."""

import csv
import io
import json
import os
import shutil
import tempfile

import jsonschema
import pytest

HOSTILE = b'=\x1b[2J"\\,\n\xff\xc3'
HEADER = {"schema", "time_unix", "complete", "sources", "missing", "sampler", "source_status"}


def sources_on(snapshot):
    return {row["name"] for row in snapshot["source_status"]}


def test_a_child_is_reported_whole(snapshot, python_child):
    child = python_child("memory = b'x' * (64 << 20)")
    result = snapshot("--pid", child.pid)
    [row] = result["processes"]
    assert result["complete"] and result["sampler"]["running"] and "demo" not in result
    assert (row["pid"], row["ppid"], row["uid"]) == (child.pid, os.getpid(), os.geteuid())
    assert row["rss_bytes"] > 64 << 20 and "64 << 20" in row["command"]
    assert "pending" not in row["states"].values() and row["ages"]["commands"] >= 0
    assert "oom_score" not in row and "threads" not in result


def test_tree_takes_descendants(snapshot, python_child):
    child = python_child("if os.fork() == 0: sys.stdin.read(); os._exit(0)")
    python_child()
    rows = snapshot("--tree", child.pid)["processes"]
    assert [row["ppid"] for row in rows] == [os.getpid(), child.pid]


def test_tables_switch_off_what_they_do_not_need(snapshot):
    result = snapshot("--tables", "remotes")
    assert set(result) == HEADER | {"remotes"}
    assert sources_on(result) == {"sockets", "socket_traffic"}
    assert sources_on(snapshot("--tables", "threads")) == {"threads"}
    assert sources_on(snapshot("--tables", "cpus", "--demand", "oom")) == {"oom"}
    assert sources_on(snapshot("--columns", "pid,oom_score")) == {"oom"}
    assert sources_on(snapshot("--without", "all")) == set()


def test_asking_for_the_status_of_sources_leaves_them_on(snapshot):
    def names(*flags):
        return [row["name"] for row in snapshot(*flags)["source_status"]]

    assert names("--tables", "source_status") == names() != []


def test_a_timeout_gives_an_incomplete_snapshot(snapshot, stuck_source):
    result = snapshot(*stuck_source)
    assert not result["complete"] and result["sampler"]["stalled"]
    assert result["system"]["states"]["oom_kills"] == "pending"


@pytest.mark.skipif(os.environ.get("ISOTOP_SANDBOX") != "root", reason="needs a second user")
def test_another_users_io_is_null_and_unreadable(run, program, build_root, python_child):
    child = python_child()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(build_root / "lib/libisotop.so.1", folder)
        result = run(shutil.copy(program, folder), "--json", "--sample-ms", "60", "--pid",
                     child.pid, user=65534, group=65534, extra_groups=[],
                     env={"LD_LIBRARY_PATH": folder})
    [row] = json.loads(result.stdout)["processes"]
    assert (row["read_bytes"], row["write_rate"]) == (None, None)
    assert row["states"]["io"] == row["states"]["io_rate"] == "unreadable"
    assert row["rss_bytes"] > 0


def test_a_malformed_proc_file_costs_only_its_own(snapshot, tmp_path):
    (tmp_path / "uptime").write_text("9.00 9.00\n")
    for pid, stat in [(1, "(good) S" + " 0" * 14 + " 20 0 1 0 5 0 0"), (2, "(bad")]:
        (tmp_path / str(pid)).mkdir()
        (tmp_path / f"{pid}/stat").write_text(f"{pid} {stat}\n")
        (tmp_path / f"{pid}/io").write_text("read_bytes: plenty\n")
    [row] = snapshot("--proc-root", tmp_path, "--without", "all")["processes"]
    assert (row["name"], row["read_bytes"], row["states"]["io"]) == ("good", None, "unreadable")


def test_a_hostile_name_stays_text(snapshot, dump, named_child):
    child = named_child(HOSTILE)
    [row] = snapshot("--pid", child.pid)["processes"]
    assert row["name"] == HOSTILE.decode(errors="replace")

    text = dump("--csv", "--columns", "name,pid", "--pid", child.pid).stdout
    assert list(csv.reader(io.StringIO(text))) == [
        ["name", "pid"], ["'=\\x1b[2J\"\\,\\x0a\\xff\\xc3", str(child.pid)]]


def test_filters_reach_other_tables(snapshot, named_child):
    listen = "import socket; server = socket.create_server(('127.0.0.1', {}))"
    wanted = named_child(b"Web Content", listen.format(8123))
    named_child(b"other", listen.format(8124))
    result = snapshot("--name", "web content, absent", "--user", "root")
    assert [row["pid"] for row in result["processes"]] == [wanted.pid]
    assert [(row["local_port"], row["process_name"]) for row in result["sockets"]] == [
        (8123, "Web Content")]
    assert snapshot("--user", "54321")["processes"] == []


def test_a_name_is_found_though_the_kernel_cut_it(snapshot, named_child):
    child = named_child(b"a-rather-long-name")
    assert [row["pid"] for row in snapshot("--name", "a-rather-long-name")["processes"]] == [
        child.pid]


@pytest.mark.parametrize("key, column", [
    ("name", "name"), ("user", "user"), ("cgroup", "cgroup"), ("unit", "unit"),
    ("container", "container_id"),
])
def test_groups_add_up_their_members(snapshot, key, column):
    processes = snapshot("--demo")["processes"]
    groups = snapshot("--demo", "--group-by", key)["groups"]
    assert len(groups) > 1 and sum(group["members"] for group in groups) == len(processes)
    for group in groups:
        members = [row for row in processes if row[column] == group[column]]
        known = [row["read_bytes"] for row in members if row["read_bytes"] is not None]
        assert group["rss_bytes"] == sum(row["rss_bytes"] for row in members)
        assert group["read_bytes"] == (sum(known) if known else None)
        assert group["unknown_members"].get("read_bytes", 0) == len(members) - len(known)


def test_csv_has_the_values_of_json(snapshot, dump):
    expected = snapshot("--demo")["processes"]
    rows = list(csv.DictReader(io.StringIO(dump("--demo", "--csv").stdout)))
    assert [float(row["cpu_percent"] or "-1") for row in rows] == [
        -1 if row["cpu_percent"] is None else row["cpu_percent"] for row in expected]
    assert [dict(pair.split(":") for pair in row["states"].split()) for row in rows] == [
        row["states"] for row in expected]


def test_csv_that_follows_has_one_header_and_the_time(dump):
    lines = dump("--csv", "--count", "3", "--columns", "pid", "--pid", "1").stdout.splitlines()
    assert lines[0] == "sample_unix,pid"
    assert len({float(line.split(",")[0]) for line in lines[1:]}) == 3


@pytest.fixture(scope="module")
def validator(dump):
    schema = json.loads(dump("--schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("flags", [
    ["--demand", "all"], ["--without", "all"], ["--group-by", "user"], ["--columns", "pid"],
    ["--demo"], ["--list-sources"],
])
def test_output_meets_the_json_schema(snapshot, validator, flags):
    result = snapshot(*flags)
    validator.validate(result)
    assert set(result) <= set(validator.schema["properties"])


@pytest.mark.parametrize("change", [
    {"pid": "1"}, {"rss_bytes": -1}, {"states": {"io": "lost"}}, {"ages": []},
])
def test_the_json_schema_rejects_wrong_rows(snapshot, validator, change):
    result = snapshot("--demo")
    result["processes"][0].update(change)
    assert not validator.is_valid(result)


def test_list_sources_tries_them_all(dump, snapshot):
    declared = [source["name"] for source in snapshot("--list-columns")["sources"]]
    flags = ["--list-sources", "--geoip", "/no/such.mmdb", "--frame-path", "procfs"]
    statuses = {row["name"]: row for row in snapshot(*flags)["source_status"]}
    assert sorted(statuses) == sorted(declared)
    assert statuses["oom"]["state"] == "active" and statuses["oom"]["latency_seconds"] > 0

    lines = {line.split()[0]: line for line in dump(*flags).stdout.splitlines() if line}
    assert set(declared) <= set(lines)
    assert " missing " in lines["locations"] and "/no/such.mmdb" in lines["locations"]
    assert lines["frame"].startswith("frame path: procfs")
