"""The collector, and one complete snapshot without keeping one."""

from __future__ import annotations

from ._native import check, create, lib
from ._options import Names, OptionValue, milliseconds
from ._sampler import Sampler, interruptibly
from ._snapshot import Snapshot


class Collector(Sampler):
    """Reads the process table, and joins it with what its background threads have found.

    `demand` names the sources to read besides the default ones, or is "all". The keywords are the
    keys of `isotop.schema.options`, with an underscore for a dot: `scope_tree=pid`.

    Threads can share a collector, and take turns to sample, refresh and settle. In a forked child
    it reopens itself with the same options and demand.
    """

    _kind = "collector"

    def __init__(self, demand: Names = (), **options: OptionValue) -> None:
        super().__init__(demand, options)

    def _take(self, verb: str, *arguments: int) -> Snapshot:
        with self._use() as session, session.turn:
            return Snapshot(create(self._function(verb), session.pointer, *arguments,
                                   free=lib.isotop_snapshot_unref))

    def sample(self) -> Snapshot:
        """Read the processes now. What the background has not reached yet is pending."""
        return self._take("sample")

    def refresh(self, timeout: float | None = 10.0) -> None:
        """Run a cycle and wait for it; the next sample has its results. Raises TimeoutError."""
        interruptibly(lambda: self._refresh(milliseconds("timeout", timeout)))

    def _refresh(self, timeout_ms: int) -> None:
        with self._use() as session, session.turn:
            check(lib.isotop_collector_refresh(session.pointer, timeout_ms))

    def settle(self, interval: float = 1.0, timeout: float | None = 10.0) -> Snapshot:
        """Measure for `interval` seconds, then refresh until nothing is pending.

        If `timeout` more seconds pass first, the snapshot's `complete` is False.
        """
        times = milliseconds("interval", interval), milliseconds("timeout", timeout)
        return interruptibly(lambda: self._take("settle", *times))


def snapshot(demand: Names = (), *, interval: float = 1.0, timeout: float | None = 10.0,
             **options: OptionValue) -> Snapshot:
    """One complete snapshot, as `isotop-dump --json` gives. See Collector and its settle()."""
    with Collector(demand, **options) as collector:
        return collector.settle(interval, timeout)
