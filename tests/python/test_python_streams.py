"""The iterators over life events and the journal."""

import itertools
import os
import signal
import socket
import threading

import pytest

import isotop

# A journald of the test's own, in a mount namespace that hides the machine's.
JOURNALD = """
mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /var/log &&
mkdir -p /run/log/journal /run/systemd/journald.conf.d &&
mount --bind "$0" /run/log/journal &&
echo 0123456789abcdef0123456789abcdef >/run/machine-id &&
mount --bind /run/machine-id /etc/machine-id &&
printf '%s\\n' [Journal] Storage=volatile ReadKMsg=no Audit=no RateLimitBurst=0 \\
    ForwardToSyslog=no ForwardToWall=no >/run/systemd/journald.conf.d/zz.conf &&
exec /lib/systemd/systemd-journald
"""


def test_a_child_forks_and_exits_once(python_child):
    with isotop.life_events(interval=0.02, duration=60) as events:
        child = python_child()
        own = (event for event in events if event.pid == child.pid and event.kind != "exec")
        fork = next(own)
        child.kill()
        exit = next(own)
        assert [event for event in events.poll() if event.pid == child.pid] == []
    assert isinstance(fork, isotop.rows.LifeEvent)
    assert (fork.kind, fork.ppid, exit.kind) == ("fork", os.getpid(), "exit")
    assert fork.start_ticks == exit.start_ticks and fork.time_unix <= exit.time_unix
    assert exit.signal in (None, signal.SIGKILL) and exit.exit_code is None
    assert "sample_diff" in events.snapshot.sources and events.dropped == 0


def test_a_duration_ends_the_loop_after_a_last_look(python_child):
    events = isotop.life_events(interval=3600, duration=0.1)
    child = python_child()
    assert child.pid in [event.pid for event in events]
    assert list(events) == []


def test_another_thread_can_end_the_loop():
    events = isotop.life_events(interval=0.02)
    threading.Timer(0.1, events.close).start()
    assert list(events) == []


def test_a_stream_that_cannot_deliver_says_why(tmp_path):
    with pytest.raises(OSError, match="journal is missing: .+"):
        isotop.journal(journal_directory=tmp_path / "absent")
    with pytest.raises(OSError, match="switched off"):
        isotop.life_events(without="life_events")


@pytest.fixture
def journald(spawn, run, wait_until, tmp_path):
    """The folder of its files, and a function that logs lines and waits until they are there."""
    daemon = spawn("unshare", "--mount", "sh", "-c", JOURNALD, tmp_path)
    folder = wait_until(lambda: next(tmp_path.glob("*/system.journal"), None)).parent
    address = f"/proc/{daemon.pid}/root/run/systemd/journal/socket"

    def log(lines):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
            for line in lines:
                client.sendto(f"SYSLOG_IDENTIFIER=test\nMESSAGE={line}\n".encode(), address)
        wait_until(lambda: run("journalctl", "-D", folder, "-n1", "-t", "test", "-o", "cat")
                   .stdout == f"{lines[-1]}\n")

    log(["first"])
    return folder, log


def test_journal_lines_come_in_order(journald):
    folder, log = journald
    with isotop.journal(journal_directory=folder, duration=60) as lines:
        log(["second", "third"])
        own = (line.message for line in lines if line.identifier == "test")
        assert list(itertools.islice(own, 3)) == ["first", "second", "third"]


def test_a_loss_is_counted_and_warned_of(journald):
    folder, log = journald
    with isotop.journal(journal_directory=folder, duration=60) as lines:
        next(line for line in lines if line.message == "first")
        log(range(10000))
        with pytest.warns(isotop.LossWarning, match="journal: .* lost"):
            arrived = 0
            for line in lines:
                arrived += line.identifier == "test"
                if line.message == "9999":
                    break
    assert arrived < 10000 <= arrived + lines.dropped
