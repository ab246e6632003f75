"""What open_files, file_locks and pipes say of children, against psutil, lslocks and lsof."""

import contextlib
import fcntl
import json
import os
import struct

import psutil
import pytest

import isotop


def group_of_sleepers(snapshot):
    (group,) = snapshot.to_dict(group_by="name", name="sleep")["groups"]
    return group


def test_files_are_those_that_psutil_lists(python_child, tmp_path):
    peer = psutil.Process(python_child(f"""
os.chdir({str(tmp_path)!r})
held = [open(name, 'w') for name in ('one', 'two words', 'gone')]
held[2].truncate(5000)
os.unlink('gone')
""").pid)
    snapshot = isotop.snapshot(interval=0.1)
    row = snapshot.process(peer.pid)
    files = snapshot.files.where(pid=peer.pid)
    ours = [file for file in files if file.path.startswith(str(tmp_path))]

    # psutil leaves out deleted files.
    assert ({(file.fd, file.path) for file in files if not file.deleted}
            == {(file.fd, file.path) for file in peer.open_files()})
    assert [(file.deleted, file.size_bytes) for file in ours] == [(0, 0), (0, 0), (1, 5000)]
    assert row.fd_count == peer.num_fds()
    assert row.fd_limit == peer.rlimit(psutil.RLIMIT_NOFILE)[0]


def test_locks_are_those_that_lslocks_lists(python_child, run, wait_until, tmp_path):
    setup = f"import fcntl\nfile = open({str(tmp_path / 'file')!r}, 'a+')\n"
    calls = ["fcntl.lockf(file, fcntl.LOCK_EX, 10, 20)", "fcntl.flock(file, fcntl.LOCK_EX)"]
    holders = [python_child(setup + call).pid for call in calls]
    waiters = [python_child(setup, call).pid for call in calls]

    def all_four():
        text = run("lslocks", "-Ju", "-o", "PID,TYPE,MODE,START,END,PATH").stdout
        locks = [lock for lock in json.loads(text)["locks"] if lock["pid"] in holders + waiters]
        return len(locks) == 4 and locks

    theirs = {(lock["pid"], lock["type"].lower(), lock["mode"].lower(), lock["start"], lock["end"],
               lock["path"]) for lock in wait_until(all_four)}
    snapshot = isotop.snapshot(interval=0.1)

    assert theirs == {(lock.pid, lock.kind, lock.mode + "*" * lock.waiting, lock.range_start,
                       lock.range_end or 0, lock.path)
                      for lock in snapshot.locks if lock.pid in holders + waiters}
    assert [snapshot.process(pid).blocked_on for pid in waiters] == holders


def test_a_pipe_is_the_one_that_lsof_shows(python_child, spawn, run):
    writer = python_child()
    reader = spawn("cat", stdin=writer.stdout)
    fields = run("lsof", "-wnP", "-a", "-p", reader.pid, "-d", 0, "-F", "i").stdout.split()
    pipes = isotop.snapshot(demand={"pipes"}, interval=0.1).pipes.where(pid=reader.pid)

    assert ([(pipe.peer_pid, pipe.peer_fd, f"i{pipe.inode}") for pipe in pipes if pipe.fd == 0]
            == [(writer.pid, 1, fields[-1])])


def test_a_group_counts_a_shared_deleted_file_once_as_du_does(spawn, run, tmp_path):
    with open(tmp_path / "log", "wb", buffering=0) as log:
        log.write(b"x" * 4096)
        log.truncate(4 << 30)
        space = int(run("du", "-B1", log.name).stdout.split()[0])
        os.unlink(log.name)
        pids = [spawn("sleep", "999", stdin=log, stdout=log, stderr=log).pid for _ in range(3)]
    snapshot = isotop.snapshot(interval=0.1)

    assert space > 0
    assert [snapshot.process(pid).deleted_allocated_bytes for pid in pids] == [space] * 3
    assert group_of_sleepers(snapshot)["deleted_allocated_bytes"] == space


@pytest.mark.parametrize("inherited", [True, False])
def test_a_group_counts_the_locks_that_the_kernel_lists(spawn, tmp_path, inherited):
    path = tmp_path / "file"
    path.touch()
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(open(path)) for _ in range(1 if inherited else 3)]
        for file in files:
            fcntl.flock(file, fcntl.LOCK_SH)
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, 0, 0, 0))
        for file in files * 3 if inherited else files:
            spawn("sleep", "999", stdin=file)
        with open("/proc/locks") as table:
            listed = table.read().count(f":{path.stat().st_ino} ")

        assert listed == 2 * len(files)
        assert group_of_sleepers(isotop.snapshot(interval=0.1))["locks_held"] == listed
