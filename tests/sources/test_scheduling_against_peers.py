"""limits, delays, thread_detail and process_detail, against prlimit, pidstat, ps and psutil."""

import os
import signal

import psutil
import pytest

import isotop

THREADS = """
import threading, time
def work():
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)
    while time.thread_time() < 0.1:
        bytearray(1 << 20)
    done.set()
    time.sleep(999)
done = threading.Event()
threading.Thread(target=work, daemon=True).start()
done.wait()
"""


def freeze(pid, wait_until):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(psutil.Process(thread.id).status() == psutil.STATUS_STOPPED
                           for thread in psutil.Process(pid).threads()))


def test_limits_are_those_of_prlimit(python_child, run):
    pid = python_child().pid
    run("prlimit", "-p", pid, "--nofile=33:44", "--cpu=5000:6000", "--rttime=7:8", "--locks=9:10")
    lines = run("prlimit", "-p", pid, "--raw", "--noheadings", "-o", "RESOURCE,SOFT,HARD").stdout
    ours = isotop.snapshot(demand={"limits"}, interval=0).limits.where(pid=pid)

    assert sorted(lines.lower().splitlines()) == sorted(
        f"{row.resource} {row.soft} {row.hard}".replace("None", "unlimited") for row in ours)


def test_two_spinners_on_one_cpu_wait_as_pidstat_says(python_child, spawn, run):
    pin = f"os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])"
    pid = [python_child(pin, "while True: pass").pid for _ in range(2)][0]
    with isotop.Collector(demand={"delays"}, period_ms=3600000) as collector:
        collector.settle()
        lines = run("pidstat", "-h", "-u", "-p", pid, 2, 1,
                    env={**os.environ, "LC_ALL": "C"}).stdout.splitlines()
        collector.refresh()
        ours = collector.sample().process(pid).cpu_wait_percent
    theirs = dict(zip(lines[-2].split()[1:], lines[-1].split()))

    assert ours > 40
    assert ours == pytest.approx(float(theirs["%wait"]), abs=10)


def test_threads_are_as_ps_and_psutil_say(python_child, run, wait_until):
    pid = python_child(THREADS).pid
    freeze(pid, wait_until)
    lines = run("ps", "-L", "-p", pid, "-o", "tid=,ni=,priority=,min_flt=,maj_flt=").stdout
    theirs = [list(map(int, line.split())) for line in lines.splitlines()]
    snapshot = isotop.snapshot(demand={"thread_detail"}, interval=0.1)
    rows = snapshot.threads.where(pid=pid)
    switches = [psutil.Process(row.tid).num_ctx_switches() for row in rows]
    process = snapshot.process(pid)

    # For the main thread, ps can show the faults of the whole process.
    assert [line[:3] for line in theirs] == [[row.tid, row.nice, row.priority] for row in rows]
    assert theirs[1][3:] == [rows[1].minor_faults, rows[1].major_faults]
    assert sum(row.minor_faults for row in rows) == process.minor_faults
    assert [(row.tid, row.cpu_user_seconds, row.cpu_system_seconds) for row in rows] == [
        pytest.approx(tuple(thread)) for thread in psutil.Process(pid).threads()]
    assert [(row.voluntary_switches, row.involuntary_switches) for row in rows] == switches
    assert ((process.total_voluntary_switches, process.total_involuntary_switches)
            == tuple(map(sum, zip(*switches))))


def test_detail_is_as_ps_and_psutil_say(python_child, run):
    cpu = max(os.sched_getaffinity(0))
    pid = python_child(f"""
import ctypes, signal
os.setsid()
os.sched_setaffinity(0, [{cpu}])
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
os.kill(os.getpid(), signal.SIGUSR1)
assert ctypes.CDLL(None).prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
assert ctypes.CDLL(None).unshare(0x4000000) == 0  # CLONE_NEWUTS
""").pid
    columns = {"pending": "pending_signals", "blocked": "blocked_signals",
               "ignored": "ignored_signals", "caught": "caught_signals", "suid": "saved_uid",
               "sgid": "saved_gid", "cgroupns": "cgroup_namespace", "ipcns": "ipc_namespace",
               "mntns": "mount_namespace", "netns": "net_namespace", "pidns": "pid_namespace",
               "timens": "time_namespace", "userns": "user_namespace", "utsns": "uts_namespace"}
    theirs = run("ps", "-p", pid, "-o", ",".join(f"{name}:20=" for name in columns)).stdout.split()
    snapshot = isotop.snapshot(demand={"process_detail"}, interval=0.1)
    row = snapshot.process(pid)

    assert [str(getattr(row, name)) for name in columns.values()] == theirs
    assert row.uts_namespace != snapshot.process(os.getpid()).uts_namespace
    assert [int(row.allowed_cpus)] == psutil.Process(pid).cpu_affinity()
    assert (row.no_new_privileges, row.namespace_pid) == (True, pid)
