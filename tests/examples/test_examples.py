"""Each example and its Python twin, against what the test's own children do."""

import json
import os
import re
import shlex
import socket
import sys

import pytest

import isotop

ESCAPE_NAME = r"open('/proc/self/comm', 'w').write('evil\x1b[2J')"


@pytest.fixture(params=["c", "python"])
def example(request, build_root, source_root):
    """The command that runs the example of that name."""
    if request.param == "c":
        return lambda name: [build_root / "examples" / name]
    return lambda name: [sys.executable, source_root / "examples" / f"{name}.py"]


def test_top_cpu(example, run, python_child):
    spinner = python_child(ESCAPE_NAME, then="while True: pass")
    lines = run(*example("top_cpu")).stdout.splitlines()
    percents = [float(line.split()[1].rstrip("%")) for line in lines]
    assert percents == sorted(percents, reverse=True) and percents[0] > 0
    assert lines[0].split()[0] == str(spinner.pid)
    assert "evil" in lines[0] and "\x1b" not in lines[0]


def test_memory_growth(example, run, python_child, tmp_path):
    python_child("ballast = b'x' * (120 << 20)")  # The largest, but it does not grow.
    grower = python_child(ESCAPE_NAME, then="input(); ballast = b'x' * (60 << 20)\n"
                                            "print(flush=True); input()")
    with isotop.Collector(without="all") as collector, isotop.Recorder(tmp_path) as recorder:
        recorder.add(collector.sample())
        grower.stdin.write(b"\n")
        grower.stdin.flush()
        grower.stdout.readline()
        recorder.add(collector.sample())
        grower.kill()
        grower.wait()
        recorder.add(collector.sample())
    line = run(*example("memory_growth"), tmp_path).stdout
    assert re.match(rf"{grower.pid} grew by (59|6\d)\.\d MiB: '?evil", line) and "\x1b" not in line
    assert "absent" in run(*example("memory_growth"), tmp_path / "absent", status=1).stderr


def test_measure_command(example, run):
    work = """if True:
        import time
        ballast = b"x" * (100 << 20)
        while time.process_time() < 1: pass"""
    script = '"$0" -c "$1" & "$0" -c "$1"; wait; exit 7'
    report = run(*example("measure_command"), "sh", "-c", script, sys.executable, work,
                 status=7).stderr
    cpu_seconds, mebibytes, processes = map(float, re.findall(r"[\d.]+", report))
    assert 1.95 <= cpu_seconds < 3.5 and 200 < mebibytes < 260 and processes == 3


def test_measure_command_names_what_it_cannot_run(example, run):
    assert "/absent: No such file" in run(*example("measure_command"), "/absent", status=1).stderr


@pytest.mark.parametrize("protocol", ["tcp", "udp"])
def test_who_listens(example, run, protocol):
    kind = socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM
    with socket.socket(type=kind) as server:
        server.bind(("127.0.0.1", 0))
        port = server.getsockname()[1]
        if protocol == "tcp":
            server.listen()
        line, = run(*example("who_listens"), port).stdout.splitlines()
    assert line.split()[:3] == [protocol, "127.0.0.1", str(os.getpid())]
    assert run(*example("who_listens"), port, status=1).stdout == ""


def test_deleted_files(example, run, tmp_path):
    with open(tmp_path / "gone\x1b", "wb", 0) as gone, open(tmp_path / "kept", "wb", 0) as kept:
        for file in gone, kept:
            file.write(bytes(3 << 20))
        os.unlink(gone.name)
        output = run(*example("deleted_files")).stdout
        line, = [line for line in output.splitlines() if str(tmp_path) in line]
        assert line.split()[:3] == ["3.0", "MiB", f"/proc/{os.getpid()}/fd/{gone.fileno()}"]
    assert "gone" in line and "\x1b" not in line


def test_own_source(build_root, run, python_child):
    child = python_child("import mmap\nmaps = [mmap.mmap(-1, 1) for _ in range(5000)]")
    top = json.loads(run(build_root / "examples" / "own_source").stdout)["processes"][0]
    with open(f"/proc/{child.pid}/maps") as maps:
        assert (top["pid"], top["x_mapping_count"]) == (child.pid, len(maps.readlines()))


def test_own_process_table(example, run, python_child):
    child = python_child("open('/proc/self/oom_score_adj', 'w').write('1000')")
    line, = run(*example("own_process_table"), child.pid, 4194305).stdout.splitlines()
    with open(f"/proc/{child.pid}/oom_score") as score:
        assert line.split()[:2] == [str(child.pid), f"oom_score={int(score.read())}"]
    assert f"{sys.executable} -c" in line


@pytest.mark.parametrize("name, arguments, words", [
    ("measure_command", [], "usage"), ("who_listens", ["80x"], "usage"),
    ("own_process_table", [], "usage"), ("live_monitor", [], "needs a terminal"),
])
def test_misuse_is_explained(example, run, name, arguments, words):
    assert words in run(*example(name), *arguments, status=2).stderr


@pytest.fixture
def tmux(run, tmp_path):
    def tmux(*command):
        return run("tmux", "-f", os.devnull, "-S", "tmux", *command, cwd=tmp_path,
                   env={**os.environ, "SHELL": "/bin/sh"}).stdout
    yield tmux
    tmux("kill-server")


def test_live_monitor_changes_its_demand_with_its_view(example, tmux, wait_until, python_child):
    child = python_child(ESCAPE_NAME + "\nimport socket, threading\n"
                         "server = socket.create_server(('127.0.0.1', 61234))\n"
                         "threading.Thread(target=threading.Event().wait).start()")
    tid = max(map(int, os.listdir(f"/proc/{child.pid}/task")))
    command = shlex.join(map(str, example("live_monitor")))
    tmux("new-session", "-d", "-x", 100, "-y", 60,
         f'before=$(stty -g); {command}; echo "exit $?"; '
         '[ "$(stty -g)" = "$before" ] && echo restored; cat')

    def shows(*patterns):
        wait_until(lambda: all(re.search(pattern, tmux("capture-pane", "-p"), re.MULTILINE)
                               for pattern in patterns))

    shows(r"reading commands \(\w+\)$", rf"^{child.pid} +\d+\.\d +[\d.]+ MiB .*python")
    tmux("send-keys", "2")
    shows(r"reading oom \(\w+\)$", rf"^{child.pid} .* MiB +\d+ +\d+ +evil\?\[2J")
    tmux("send-keys", "Tab")
    shows(r"reading threads \(\w+\)$", rf"^{child.pid} +{tid} ")
    tmux("send-keys", "4")
    shows(r"reading sockets \(\w+\)$", rf"^{child.pid} +tcp +61234 +listen")
    tmux("send-keys", "q")
    shows(r"\Aexit 0\nrestored$")
