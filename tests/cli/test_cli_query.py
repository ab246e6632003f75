"""Searches and groups, on real processes."""

import json
import os
import queue
import shlex
import socket
import subprocess
import threading

import pytest


@pytest.mark.parametrize("table, column", [("processes", "command"), ("arguments", "argument")])
@pytest.mark.parametrize("quote", [shlex.quote, lambda word: word.replace("*", "\\*")])
def test_a_search_finds_neither_itself_nor_its_shell(run, program, python_child, table, column,
                                                     quote):
    def found():
        line = (f"timeout 200 {program} --json --sample-ms 60 --timeout 120 --tables {table} "
                f"--where {quote(column + '=*worker.py*')}; exit $?")
        return [row["pid"] for row in json.loads(run("sh", "-c", line).stdout)[table]]

    assert found() == []
    workers = [python_child("# worker.py").pid, python_child("# *worker.py*").pid]
    assert found() == sorted(workers)


def test_a_group_counts_what_its_members_share_once(snapshot, spawn, tmp_path):
    with (open(tmp_path / "shared", "wb") as shared, open(tmp_path / "own", "wb") as own,
          socket.create_server(("127.0.0.1", 0)) as listener,
          socket.create_connection(listener.getsockname())):
        for file, size in ((shared, 40000), (own, 700)):
            os.write(file.fileno(), bytes(size))
            os.unlink(file.name)
        both = [shared.fileno(), listener.fileno()]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        pids = ",".join(str(spawn("sleep", "600", pass_fds=fds, **quiet).pid)
                        for fds in (both, both, [*both, own.fileno()]))
        (group,) = snapshot("--pid", pids, "--group-by", "name")["groups"]
        (listening,) = snapshot("--pid", pids, "--tables", "sockets", "--group-by",
                                "state")["groups"]
    assert (group["members"], group["deleted_bytes"], group["open_files"]) == (3, 40700, 2)
    assert group["socket_count"] == 1
    assert (listening["members"], listening["backlog"]) == (3, 1)


def test_a_process_born_since_the_last_sample_is_in_its_group(spawn, program):
    follower = spawn(program, "--prometheus", "--group-by", "command", "--columns", "members",
                     "--follow", "--sample-ms", "4000", "--period-ms", "4000",
                     stdout=subprocess.PIPE, text=True)
    lines = queue.Queue()
    threading.Thread(target=lambda: [lines.put(line) for line in follower.stdout],
                     daemon=True).start()
    while not lines.get(timeout=120).startswith("isotop_groups_members"):
        pass
    spawn("sleep", "612")
    while 'command="sleep 612"' not in (line := lines.get(timeout=120)):
        assert 'command_state="pending"' not in line
        assert not line.startswith("isotop_complete 0")
