"""--record and --replay."""

import json
import os
import signal
import subprocess

import pytest

UTC = {**os.environ, "TZ": "UTC"}


@pytest.fixture(scope="module")
def demo(dump, tmp_path_factory):
    """Five seconds of the demo, from 2023-11-14 23:13:20 UTC."""
    folder = tmp_path_factory.mktemp("demo") / "r"
    done = dump("--demo", "--record", folder, "--count", "5", "--sample-ms", "1")
    assert done.stdout + done.stderr == ""
    return folder


def seconds(text):
    return [json.loads(line)["time_unix"] % 100 for line in text.splitlines()]


def info(dump, folder):
    return json.loads(dump("--replay", folder, "--info", "--json").stdout)


@pytest.mark.parametrize("flags", [
    "--json", "--csv --tables sockets --where state=listen", "--prometheus --group-by user",
    "--json --name nginx --sort rss --top 1 --columns pid,command", "--events", "--list-sources"])
def test_a_replay_is_written_as_the_live_snapshot_was(dump, demo, flags):
    flags = [*flags.split(), "--count", "2"]
    assert dump("--replay", demo, *flags).stdout == dump("--demo", *flags).stdout != ""


@pytest.mark.parametrize("flags, expected", [
    ("", [4]), ("--follow", [0, 1, 2, 3, 4]), ("--count 9", [0, 1, 2, 3, 4]),
    ("--at 23:13:22", [2]), ("--at 2023-11-14 23:13:21.9", [1]),
    ("--at 1700003603 --follow", [3, 4]),
    ("--since 2023-11-15T00:13:21+01:00 --until 23:13:22", [1, 2]), ("--until 23:13:20", [0])])
def test_times_pick_snapshots(dump, demo, flags, expected):
    assert seconds(dump("--replay", demo, "--json", *flags.split(), env=UTC).stdout) == expected


@pytest.mark.parametrize("flags, status", [
    ("--at -5m", 1), ("--at 14:05", 1), ("--since now", 1), ("--at 01/02/2024", 2)])
def test_a_bad_time_gets_the_span(dump, demo, flags, status):
    message = dump("--replay", demo, *flags.split(), status=status, env=UTC).stderr
    assert "spans 2023-11-14 23:13:20 +0000 to 2023-11-14 23:13:24 +0000" in message


def test_scope_and_without_narrow_a_replay(snapshot, demo):
    whole = snapshot("--replay", demo)
    parent = next(row["ppid"] for row in whole["processes"] if row["ppid"] > 2)
    family = {row["pid"] for row in whole["processes"] if parent in (row["pid"], row["ppid"])}
    tree = snapshot("--replay", demo, "--tree", parent)
    assert family <= {row["pid"] for row in tree["processes"]} and tree["processes"][0]["pid"] > 1
    one = snapshot("--replay", demo, "--pid", parent, "--without", "sockets")
    assert [row["pid"] for row in one["processes"]] == [parent] and "sockets" not in one
    assert one["files"] == [row for row in whole["files"] if row["pid"] == parent]


@pytest.mark.parametrize("flags, message", [
    ("--at 14:05", "only with --replay"), ("--keep 7d", "only with --record"),
    ("--replay r --holding /", "use --tables handles"),
    ("--record r --top 3", "give --top to --replay"), ("--record r --keep 7", "'7' is not a time")])
def test_usage_errors(dump, tmp_path, flags, message):
    assert message in dump(*flags.split(), status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_what_is_no_recording_is_refused_by_name(dump, demo, tmp_path):
    assert f"'{tmp_path}' is not a recording" in dump("--replay", tmp_path, status=1).stderr
    segment = tmp_path / "0000000001.isotop"
    segment.write_text("a letter")
    assert f"{segment} is not a segment" in dump("--replay", tmp_path, status=1).stderr
    assert f"'{segment}' is not a recording" in dump("--replay", segment, status=1).stderr
    real = (demo / segment.name).read_bytes()
    segment.write_bytes(real[:14] + b"\2" + real[15:])
    assert f"{segment} is of format 2" in dump("--replay", tmp_path, status=1).stderr


def test_a_recorder_is_alone_private_followed_and_goes_on_after_a_kill(
        dump, program, spawn, wait_until, tmp_path):
    command = [program, "--record", tmp_path, "--sample-ms", "50", "--without", "all"]
    tmp_path.chmod(0o755)
    first = spawn(*command)
    wait_until(lambda: list(tmp_path.glob("*.isotop")))
    assert "another recorder" in dump("--record", tmp_path, status=1).stderr
    follower = spawn(program, "--replay", tmp_path, "--follow", "--json", "--columns", "pid",
                     stdout=subprocess.PIPE, text=True)
    seen = [follower.stdout.readline() for _ in range(info(dump, tmp_path)["snapshots"] + 3)]
    first.kill()
    first.wait()
    seen += follower.stdout.readlines()
    assert follower.wait() == 0 and len(seen) == info(dump, tmp_path)["snapshots"]

    second = spawn(*command, "--demand", "threads")
    wait_until(lambda: info(dump, tmp_path)["snapshots"] > len(seen))
    second.terminate()
    assert second.wait() == -signal.SIGTERM
    assert max(tmp_path.glob("*.isotop")).read_bytes()[-44 + 16] == 3  # The mark of its end.
    assert [gap["cause"] for gap in info(dump, tmp_path)["gaps"]] == ["restart"]
    assert "'oom' was not recorded" in dump("--replay", tmp_path, "--sort", "oom_score",
                                            status=1).stderr
    threads = dump("--replay", tmp_path, "--follow", "--json", "--tables", "threads")
    assert len(seconds(threads.stdout)) == info(dump, tmp_path)["snapshots"] - len(seen)
    assert "passing over" in threads.stderr
    assert tmp_path.stat().st_mode & 0o777 == 0o700
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


def test_tables_and_demand_choose_what_is_recorded(dump, tmp_path):
    dump("--record", tmp_path, "--tables", "processes,threads", "--demand", "pipes", "--count", "1")
    tables = set(info(dump, tmp_path)["tables"])
    assert {"processes", "arguments", "threads", "pipes"} <= tables
    assert not {"sockets", "files"} & tables


def test_keep_deletes_only_our_oldest_segments(dump, demo, tmp_path):
    others = [tmp_path / "0000000001.isotop", tmp_path / "notes.txt"]
    for path in others:
        path.write_text("not ours")
    limit = 4 * info(dump, demo)["bytes"]
    dump("--demo", "--record", tmp_path, "--keep", f"{limit}B", "--count", "200",
         "--sample-ms", "1")
    found = info(dump, tmp_path)
    assert all(path.read_text() == "not ours" for path in others)
    assert limit / 3 < found["bytes"] < limit * 1.1 and found["last_unix"] == 1700003799
    assert found["snapshots"] == found["last_unix"] - found["first_unix"] + 1 < 200


def test_a_segment_is_synced_when_the_recorder_ends(run, program, tmp_path):
    trace = run("strace", "-y", "-e", "trace=pwrite64,fdatasync", program, "--demo", "--record",
                tmp_path, "--count", "1").stderr.splitlines()
    assert trace[-2].startswith("fdatasync(") and "0000000001.isotop" in trace[-2]
