"""The background on its own, for a monitor that keeps its own process table."""

from __future__ import annotations

import ctypes
import errno
from typing import Iterable, NamedTuple, Tuple, Union

from . import _native
from ._native import Pointer, check, create, lib
from ._options import Names, OptionValue, milliseconds
from ._sampler import Sampler, interruptibly
from ._snapshot import Snapshot


class Identity(NamedTuple):
    """One process for as long as it lives. The last three are hints about what to read first."""

    pid: int
    start_ticks: int
    """Field 22 of /proc/PID/stat."""
    rss_bytes: int = 0
    cpu_percent: float = 0.0
    name_hash: int = 0
    """Any number that changes when the process is renamed."""


Identities = Iterable[Union[Identity, Tuple[int, int]]]


def _pack(identities: Identities) -> ctypes.Array[_native.Identity]:
    packed = []
    for identity in identities:
        fields = Identity(*identity)
        item = _native.Identity(**fields._asdict())
        if (item.pid, item.start_ticks) != fields[:2]:
            raise OverflowError(f"pid or start_ticks is out of range in {fields}")
        packed.append(item)
    return (_native.Identity * len(packed))(*packed)


def now_ns() -> int:
    """Now, on the clock that dates every reading."""
    return int(lib.isotop_now_ns())


class Extras:
    """The newest result of each source, with the identities that it was read for. Immutable."""

    def __init__(self, pointer: Pointer) -> None:
        self._pointer = pointer

    @property
    def cycle(self) -> int:
        """How many cycles had finished when it was published."""
        return int(lib.isotop_extras_cycle(self._pointer))

    def __repr__(self) -> str:
        return f"<isotop.Extras of cycle {self.cycle}>"


class Background(Sampler):
    """The threads that read the slow sources. It takes the arguments of a Collector.

    For each frame, keep to this order:

        extras = background.extras()
        began_ns = isotop.now_ns()
        identities = read_your_process_table()
        snapshot = isotop.merge(extras, identities, began_ns)
        background.publish(identities, began_ns)
    """

    _kind = "background"

    def __init__(self, demand: Names = (), **options: OptionValue) -> None:
        super().__init__(demand, options)

    def publish(self, identities: Identities, began_ns: int) -> None:
        """Say which processes to scan. `began_ns` is now_ns() from before they were read."""
        packed = _pack(identities)
        with self._use() as session:
            result = lib.isotop_background_publish(session.pointer, packed, len(packed), began_ns)
        check(result, {errno.EINVAL: "a pid is not positive, or is given twice"})

    def extras(self) -> Extras:
        """Take the newest results, without waiting for a scan."""
        with self._use() as session:
            return Extras(create(lib.isotop_background_extras, session.pointer,
                                 free=lib.isotop_extras_unref))

    def refresh(self, timeout: float | None = 10.0) -> None:
        """Run a cycle over the published processes and wait for it. Raises TimeoutError."""
        interruptibly(lambda: self._refresh(milliseconds("timeout", timeout)))

    def _refresh(self, timeout_ms: int) -> None:
        with self._use() as session:
            result = lib.isotop_background_refresh(session.pointer, timeout_ms)
        check(result, {errno.ENODATA: "nothing has been published yet"})


def merge(extras: Extras, identities: Identities, began_ns: int) -> Snapshot:
    """Join Extras with processes that were read after it was taken, from `began_ns` on.

    Process `i` of the snapshot is identity `i`; of its own columns only `pid` and `start_ticks` are
    on. Extras that are newer than `began_ns` raise OSError with ESTALE.
    """
    packed = _pack(identities)
    return Snapshot(create(lib.isotop_merge, extras._pointer, packed, len(packed), began_ns,
                           free=lib.isotop_snapshot_unref,
                           causes={errno.ESTALE: "take the Extras before began_ns"}))
