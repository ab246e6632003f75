"""Following, events, signals, and outputs that fail."""

import array
import fcntl
import json
import os
import re
import resource
import signal
import stat
import subprocess
import termios

import pytest


@pytest.fixture
def start(spawn, program):
    def start(*flags, **keywords):
        keywords.setdefault("stdout", subprocess.PIPE)
        return spawn(program, *flags, stderr=subprocess.PIPE, **keywords)
    return start


def test_count_stops_after_so_many_lines(dump):
    lines = dump("--json", "--follow", "--count", "3").stdout.splitlines()
    times = [json.loads(line)["time_unix"] for line in lines]
    assert len(times) == 3 and times == sorted(set(times))


def test_a_slow_write_shortens_the_wait_after_it(run, program):
    result = run("strace", "-e", "trace=ppoll,write", "-e", "inject=write:delay_exit=100000",
                 program, "--demo", "--json", "--count", "4", "--sample-ms", "900")
    waits = [int(ns) for ns in re.findall(r"tv_sec=0, tv_nsec=(\d+)", result.stderr)]
    assert len(waits) == 3 and min(waits) <= 800_000_000


@pytest.mark.parametrize("flags", [["--json", "--follow", "--sample-ms", "60"],
                                   ["--demo", "--follow", "--sample-ms", "3600000"]])
def test_a_closed_pipe_ends_it_quietly(start, flags):
    child = start(*flags)
    assert child.stdout.readline()
    child.stdout.close()
    assert (child.wait(60), child.stderr.read()) == (0, b"")


def test_a_full_disk_is_an_error(start):
    with open("/dev/full", "w") as full:
        child = start("--demo", "--follow", stdout=full)
    assert child.wait(60) == 1 and b"No space left" in child.stderr.read()


def unread_bytes(pipe):
    count = array.array("i", [0])
    fcntl.ioctl(pipe, termios.FIONREAD, count)
    return count[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_mid_line_lets_the_line_end(start, wait_until, number):
    reader, writer = os.pipe()
    size = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    child = start("--demo", "--json", "--follow", "--sample-ms", "1", stdout=writer,
                  preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    os.close(writer)
    with open(reader, "rb") as pipe:
        wait_until(lambda: unread_bytes(pipe) == size)
        child.send_signal(number)
        text = pipe.read()
    assert len(text) > size and text.endswith(b"\n")
    assert all(json.loads(line)["demo"] for line in text.splitlines())
    assert (child.wait(60), child.stderr.read()) == (-number, b"")


def test_a_signal_ends_the_first_interval(start, wait_until):
    child = start("--json", "--sample-ms", "3600000")
    wait_until(lambda: len(os.listdir(f"/proc/{child.pid}/task")) > 1)
    child.terminate()
    assert (child.wait(60), child.stdout.read()) == (-signal.SIGTERM, b"")


def test_a_signal_ends_it_as_pid_1_of_a_container(spawn, program):
    parent = spawn("unshare", "--pid", "--kill-child", program, "--demo", "--json", "--follow",
                   stdout=subprocess.PIPE)
    assert parent.stdout.readline()
    with open(f"/proc/{parent.pid}/task/{parent.pid}/children") as children:
        os.kill(int(children.read()), signal.SIGTERM)
    parent.communicate(timeout=60)
    assert parent.returncode == 128 + signal.SIGTERM


def test_a_second_signal_ends_a_write_that_nobody_reads(start, wait_until):
    reader, writer = os.pipe()
    size = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    child = start("--demo", "--json", stdout=writer,
                  preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    os.close(writer)
    with open(reader, "rb") as pipe:
        wait_until(lambda: unread_bytes(pipe) == size)
        child.send_signal(signal.SIGHUP)
        child.terminate()
        assert child.wait(60) in (-signal.SIGHUP, -signal.SIGTERM)


def test_output_is_replaced_whole(start, tmp_path, wait_until):
    path = tmp_path / "snapshot.json"
    child = start("--demo", "--json", "--follow", "--sample-ms", "1", "--output", path, umask=0o22)
    wait_until(path.exists)
    times = set()
    wait_until(lambda: times.add(json.loads(path.read_text())["time_unix"]) or len(times) > 10)
    child.terminate()
    child.wait(60)
    assert os.listdir(tmp_path) == [path.name] and stat.S_IMODE(path.stat().st_mode) == 0o644


def test_a_failed_write_keeps_the_old_file(dump, tmp_path):
    path = tmp_path / "snapshot.json"
    path.write_text("old")
    result = dump("--demo", "--json", "--output", path, status=1,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert str(path) in result.stderr and "too large" in result.stderr
    assert os.listdir(tmp_path) == [path.name] and path.read_text() == "old"


def test_output_keeps_links_modes_and_fifos(dump, spawn, tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    expected = dump("--demo").stdout
    dump("--demo", "--output", tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == expected
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600

    os.mkfifo(tmp_path / "fifo")
    reader = spawn("cat", tmp_path / "fifo", stdout=subprocess.PIPE, text=True)
    dump("--demo", "--output", tmp_path / "fifo")
    assert reader.communicate(timeout=60)[0] == expected


def test_events_tell_of_a_childs_life(start, spawn, tmp_path, wait_until):
    path = tmp_path / "events"
    with open(path, "w") as output:
        start("--events", "--json", "--name", "sleep", stdout=output)

    def kinds(child):
        events = [json.loads(line) for line in path.read_text().split("\n")[:-1]]
        assert all(event["table"] == "life_events" for event in events)
        return [event["kind"] for event in events if event["pid"] == child.pid]

    # What lives at the first sample has no event, so start children until one is seen.
    children = []

    def seen_child():
        children.append(spawn("sleep", "600"))
        return next((child for child in children if kinds(child)), None)

    child = wait_until(seen_child)
    child.kill()
    child.wait()
    wait_until(lambda: "exit" in kinds(child))
    assert kinds(child).count("exit") == 1


def test_event_lines_and_losses(dump):
    lines = dump("--demo", "--events", "--count", "5", env={"TZ": "UTC"}).stdout.splitlines()
    events = [line for line in lines if " lost " not in line]
    assert len(events) == 5
    assert any(re.fullmatch(r"[\d:.]{12} exit \d+ cc1 .*exit_code=0 .*", line) for line in events)
    assert sum(line.endswith(" lost 3 of life_events") for line in lines) == 1

    text = dump("--demo", "--events", "--json", "--tables", "life_events", "--count", "9").stdout
    rows = [json.loads(line) for line in text.splitlines()]
    assert [row for row in rows if row["table"] != "life_events"] == [
        {"table": "losses", "demo": True, "source": "life_events", "dropped": 3}]


def test_events_fail_when_no_stream_can_be_read(dump, tmp_path):
    result = dump("--events", "--tables", "journal", "--set", f"journal.directory={tmp_path}",
                  status=1)
    assert "journal is missing: " in result.stderr
