"""The collector, and one complete snapshot without keeping one."""

from __future__ import annotations

import operator
from typing import Any, Mapping

from ._native import Pointer, check, create, lib
from ._options import (Names, OptionValue, check_setting, construct, encode, milliseconds,
                       new_options, option_key, settings_of)
from ._query import new_query
from ._sampler import Sampler, interruptibly
from ._schema import schema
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

    def _take(self, verb: str, *arguments: int | Pointer) -> Snapshot:
        with self._use() as session, session.turn:
            return Snapshot(create(self._function(verb), session.pointer, *arguments,
                                   free=lib.isotop_snapshot_unref))

    def sample(self) -> Snapshot:
        """Read the processes now. What the background has not reached yet is pending."""
        return self._take("sample")

    def rejoin(self, earlier: Snapshot) -> Snapshot:
        """An earlier sample, with its rates, and with the newest results of the background."""
        if not isinstance(earlier, Snapshot):
            raise TypeError(f"rejoin takes a Snapshot, not {type(earlier).__name__}")
        return self._take("rejoin", earlier._pointer)

    def invalidate(self, pid: int) -> None:
        """Have the next sample read this process in full. Raises ProcessLookupError."""
        if not 0 < operator.index(pid) < 2**31:
            pid = 0  # Names no process, where ctypes would cut it to some other pid.
        with self._use() as session, session.turn:
            check(lib.isotop_collector_invalidate(session.pointer, pid))

    def set_options(self, **options: OptionValue) -> None:
        """Change periods, pace, budgets, focus or scope. None brings back the default."""
        for keyword, value in options.items():
            key = option_key(keyword)
            known = schema.options.get(key)
            encoded = known.default.encode() if known and value is None else encode(key, value)
            with self._use() as session, session.turn:
                result = lib.isotop_collector_set_option(session.pointer, key.encode(), encoded)
                check_setting(result, lib.isotop_collector_error(session.pointer))
                self._settings[key] = encoded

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
             query: Mapping[str, OptionValue] | None = None, **options: OptionValue) -> Snapshot:
    """One complete snapshot, as `isotop-dump --json` gives. See Collector and its settle().

    With a `query`, which has the keywords of Snapshot.to_json(), only what that uses is read, and
    the interval is left out unless it uses a rate. It says what you will ask, and does not answer:
    give the same keywords to to_dict(), or filter and sort the tables.
    """
    if query is None:
        with Collector(demand, **options) as collector:
            return collector.settle(interval, timeout)

    if not isinstance(query, Mapping):
        raise TypeError(f"a query is a mapping such as {{'where': 'rss>1G'}}, not {query!r}")
    settings = settings_of({**options, "demand": demand})
    times = milliseconds("interval", interval), milliseconds("timeout", timeout)
    question = new_query(query)
    check_setting(lib.isotop_query_configure(question, new_options(settings)),
                  lib.isotop_query_error(question))

    def take(library_options: Pointer, out: Any) -> int:
        return int(lib.isotop_query_snapshot(question, library_options, *times, out))

    return interruptibly(lambda: Snapshot(construct(take, lib.isotop_snapshot_unref, settings)))
