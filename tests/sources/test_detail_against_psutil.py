"""What commands, memory_detail, process_detail and threads say of a child, against psutil."""

import psutil
import pytest

import isotop

SETUP = """
import threading
os.chdir('/usr')
ballast = b'x' * (100 << 20)
for _ in range(3):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""


def test_a_sleeping_child_is_what_psutil_reads(python_child, wait_until):
    peer = psutil.Process(python_child(SETUP).pid)
    peer.ionice(psutil.IOPRIO_CLASS_BE, 5)
    wait_until(lambda: peer.status() == "sleeping")
    before = peer.num_ctx_switches()
    snapshot = isotop.snapshot(demand={"memory_detail", "process_detail", "threads"}, interval=0.1)
    row = snapshot.process(peer.pid)
    memory = peer.memory_full_info()

    assert snapshot.arguments.where(pid=peer.pid).column("argument") == peer.cmdline()
    assert (row.user, row.exe, row.cwd) == (peer.username(), peer.exe(), peer.cwd())
    assert (row.real_uid, row.real_gid, row.gid) == (peer.uids().real, *peer.gids()[:2])
    assert (row.io_class, row.io_priority) == ("best-effort", 5)
    assert before.voluntary <= row.voluntary_switches <= peer.num_ctx_switches().voluntary
    # The shares of the interpreter's own pages move as other processes map them.
    assert row.uss_bytes == pytest.approx(memory.uss, rel=0.05)
    assert row.pss_bytes == pytest.approx(memory.pss, rel=0.05)
    assert row.shared_rss_bytes == pytest.approx(memory.shared, abs=2 << 20)
    threads = snapshot.threads.where(pid=peer.pid).column("tid")
    assert len(threads) == 4 and threads == sorted(thread.id for thread in peer.threads())
