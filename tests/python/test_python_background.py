"""Background, Extras and merge, with a process table that the test reads itself."""

import errno
import os
import pathlib

import pytest

import isotop


def identity(pid):
    stat = pathlib.Path(f"/proc/{pid}/stat").read_text()
    return isotop.Identity(pid, int(stat.rpartition(")")[2].split()[19]))


@pytest.fixture
def background():
    with isotop.Background("oom") as background:
        yield background


def frame(background, identities):
    extras = background.extras()
    began_ns = isotop.now_ns()
    snapshot = isotop.merge(extras, identities, began_ns)
    background.publish(identities, began_ns)
    return snapshot


def test_values_reach_the_right_identity_only(background, python_child, wait_until):
    child = identity(python_child("open('/proc/self/oom_score_adj', 'w').write('777')").pid)
    identities = [child, identity(os.getpid())]
    assert frame(background, identities).processes[0].state_of("oom_score_adj") == "pending"

    def measured():
        background.refresh()
        return frame(background, identities).processes[0].oom_score_adj

    assert wait_until(measured) == 777
    assert background.extras().cycle >= 1
    snapshot = frame(background, [(child.pid, child.start_ticks + 1), identities[1]])
    assert snapshot.processes.column("pid") == [child.pid, os.getpid()]
    assert snapshot.processes[0].oom_score_adj is None
    assert snapshot.process(os.getpid()).oom_score > 0
    assert snapshot.processes[0].state_of("name") == "off"
    assert snapshot.processes[0].parent() is None
    with pytest.raises(isotop.AbsentTableError, match="system"):
        snapshot.system


def test_extras_outlive_their_background(background):
    extras = background.extras()
    background.close()
    assert len(isotop.merge(extras, iter([identity(1)]), isotop.now_ns()).processes) == 1


def test_the_wrong_order_is_stale(background):
    began_ns = isotop.now_ns()
    background.publish([identity(1)], began_ns)
    background.refresh()
    with pytest.raises(OSError, match="before began_ns") as caught:
        isotop.merge(background.extras(), [identity(1)], began_ns)
    assert caught.value.errno == errno.ESTALE


def test_bad_calls_are_explained(background):
    with pytest.raises(OSError, match="nothing has been published"):
        background.refresh()
    with pytest.raises(OSError, match="given twice"):
        background.publish([(1, 1), (1, 2)], isotop.now_ns())
    with pytest.raises(OverflowError, match=str(2**32 + 1)):
        background.publish([(2**32 + 1, 1)], isotop.now_ns())
