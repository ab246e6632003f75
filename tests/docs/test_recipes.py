"""Each recipe is run where its question has a known answer, and must give that answer."""

import json
import os
import pathlib
import re
import shlex
import shutil
import time

import pytest

PAGE = (pathlib.Path(__file__).resolve().parents[2] / "docs/recipes.md").read_text()
RECIPES = {re.sub(r"\W+", "_", question.lower()).strip("_"): command.replace("\\\n", "")
           for question, command in re.findall(r"^## (.*)\n\n```sh\n((?s:.*?))\n```", PAGE, re.M)}
SPIN = "while True: pass"
MIB = 1024 * 1024


@pytest.fixture
def ask(request, run, build_root):
    """ask(example=real): the rows that the test's own recipe prints, each a dict by heading."""
    def ask(replacements=None):
        command = RECIPES[request.node.name.removeprefix("test_")]
        for example, real in (replacements or {}).items():
            assert example in command
            command = command.replace(example, str(real))
        program, *flags = shlex.split(command)
        lines = run(build_root / "cli" / program, *flags).stdout.splitlines()
        headings, *rows, _ = lines[lines[0].startswith("load "):]
        headings = headings.split()
        return [dict(zip(headings, row.split(None, len(headings) - 1))) for row in rows]
    return ask


@pytest.fixture
def small_mount(run, tmp_path):
    run("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path)
    yield tmp_path
    run("umount", "--lazy", tmp_path)


def pids(rows):
    return [int(row["PID"]) for row in rows]


def test_every_recipe_has_its_test():
    assert len(RECIPES) == PAGE.count("\n## ") == PAGE.count("```sh")
    assert {f"test_{name}" for name in RECIPES} <= set(globals())


def test_who_uses_the_cpu(ask, python_child):
    python_child()
    spinner = python_child(then=SPIN)
    forker = python_child(
        then="while True: os.wait() if os.fork() else os._exit(sum(range(99999)) & 0)")
    rows = dict(zip(pids(top := ask()[:2]), top))
    assert set(rows) == {spinner.pid, forker.pid}
    assert float(rows[forker.pid]["CHILD%"]) > 0 == float(rows[spinner.pid]["CHILD%"])


def test_who_uses_the_network(ask, python_child):
    python_child("import socket; server = socket.create_server(('127.0.0.1', 8200))",
                 "peer = server.accept()[0]\nwhile peer.recv(65536): pass")
    sender = python_child("import socket, time\n"
                          "peer = socket.create_connection(('127.0.0.1', 8200))",
                          "while True: peer.sendall(bytes(65536)); time.sleep(0.01)")
    first = ask()[0]
    assert int(first["PID"]) == sender.pid and re.match(r"[\d.]+[KM]", first["NET_SEND/s"])


def test_who_has_this_port(ask, python_child):
    server, _ = (python_child(f"import socket; s = socket.create_server(('127.0.0.1', {port}))")
                 for port in (8080, 8081))
    assert pids(ask()) == [server.pid]


def test_who_has_this_file(ask, python_child, tmp_path):
    holder, _ = (python_child(f"file = open('{tmp_path}/{name}', 'w')") for name in ("log", "else"))
    os.link(tmp_path / "log", tmp_path / "second-name")
    assert pids(ask({"/var/log/app.log": tmp_path / "second-name"})) == [holder.pid]


def test_who_keeps_this_mount_busy(ask, small_mount, python_child):
    inside = python_child(f"os.chdir('{small_mount}')")
    writer = python_child(f"file = open('{small_mount}/log', 'w')")
    python_child()
    rows = ask({"/mnt/data": small_mount})
    assert [(int(row["PID"]), row["KIND"]) for row in rows] == [(inside.pid, "cwd"),
                                                                (writer.pid, "file")]


def test_which_disk_is_full(ask, small_mount):
    def shares():
        return [row["USED%"] for row in ask() if row["MOUNT_POINT"] == str(small_mount)]

    assert shares() == []
    (small_mount / "filler").write_bytes(bytes(MIB))
    assert shares() == ["100.0"]


def test_what_needs_a_restart_after_an_upgrade(ask, spawn, tmp_path):
    old, _ = (spawn(shutil.copy("/bin/sleep", tmp_path / name), "600") for name in ("old", "kept"))
    os.rename(shutil.copy("/bin/sleep", tmp_path / "new"), tmp_path / "old")
    assert pids(ask()) == [old.pid]


def test_why_is_this_process_slow(ask, python_child, wait_until, tmp_path):
    lock = f"import fcntl; file = open('{tmp_path}/lock', 'w')"
    holder = python_child(f"{lock}; fcntl.flock(file, fcntl.LOCK_EX)")
    waiter = python_child(lock, "fcntl.flock(file, fcntl.LOCK_EX)")
    wait_until(lambda: re.search(f"-> .* {waiter.pid} ", pathlib.Path("/proc/locks").read_text()))
    row, = ask({"1234": waiter.pid})
    assert (row["STATE"], row["BLOCKED_ON"]) == ("S", str(holder.pid))

    one_cpu = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    crowded, _ = (python_child(one_cpu, SPIN) for _ in range(2))
    row, = ask({"1234": crowded.pid})
    assert row["STATE"] == "R" and float(row["CPU_WAIT%"]) > 20


@pytest.fixture
def container():
    """The folder of a cgroup that is named as Docker names them, with a limit of 64 MiB."""
    if os.environ["ISOTOP_SANDBOX"] != "root":
        pytest.skip("makes a cgroup")
    own = re.search(r":memory:(.*)", pathlib.Path("/proc/self/cgroup").read_text())
    parent = f"/sys/fs/cgroup/memory{own[1]}" if own else "/sys/fs/cgroup"
    folder = pathlib.Path(parent, f"docker-3f2a9c{os.urandom(29).hex()}.scope")
    folder.mkdir()
    try:
        (folder / ("memory.limit_in_bytes" if own else "memory.max")).write_text(str(64 * MIB))
        yield folder
    finally:
        folder.rmdir()


def test_is_this_container_near_its_limit(ask, container, python_child):
    python_child(f"open('{container}/cgroup.procs', 'w').write('0'); used = b'x' * {48 * MIB}")
    row, = ask()
    assert row["MEMORY_LIMIT"] == "64M" and 48 <= int(row["WORKING_SET"].rstrip("M")) < 64


def test_what_happened_at_14_05(ask, run, build_root, python_child, tmp_path):
    program = build_root / "cli/isotop-dump"
    culprit = python_child(then=SPIN)
    run(program, "--record", tmp_path, "--sample-ms", "400", "--count", "5")
    culprit.kill()
    culprit.wait()
    then = json.loads(run(program, "--replay", tmp_path, "--info", "--json").stdout)["last_unix"]
    run(program, "--record", tmp_path, "--sample-ms", "100", "--count", "1")
    rows = ask({"/var/lib/isotop": tmp_path, "14:05": time.strftime("%T", time.localtime(then))})
    assert pids(rows)[0] == culprit.pid
