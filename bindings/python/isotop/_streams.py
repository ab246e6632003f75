"""Iterators over the two sources that are streams."""

from __future__ import annotations

import collections
import errno
import math
import time
import warnings
from typing import Iterator, TypeVar

from . import rows
from ._collector import Collector
from ._options import OptionValue, milliseconds
from ._snapshot import Snapshot
from ._table import Row

_Row = TypeVar("_Row", bound=Row)

_START_SECONDS = 10
_START_POLL_SECONDS = 0.01


class LossWarning(RuntimeWarning):
    """A stream lost rows, because they came faster than they were taken; or a recording did."""


class Stream(Iterator[_Row]):
    """The rows of a stream, each once and in order. Iterating waits for the next.

    It is listening by the time it is made, and ends at close() or after its `duration`.
    """

    snapshot: Snapshot
    """The newest sample. Its `sources` and `missing` say which mechanisms deliver."""

    def __init__(self, source: str, interval: float, duration: float | None,
                 options: dict[str, OptionValue]) -> None:
        self.dropped = 0
        """How many rows have been lost so far. Each loss also gives a LossWarning."""
        self._source = source
        self._interval = milliseconds("interval", interval) / 1000
        lasts = math.inf if duration is None else milliseconds("duration", duration) / 1000
        self._queue: collections.deque[_Row] = collections.deque()
        options.setdefault("without", "all")
        self._collector = Collector(source, **options)
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        self._end = time.monotonic() + lasts

    def _start(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self._sample() == "pending":
            if time.monotonic() > deadline:
                raise TimeoutError(errno.ETIMEDOUT, f"{self._source} did not start")
            time.sleep(_START_POLL_SECONDS)

    def _sample(self) -> str:
        """Queue the new rows, and return the source's state."""
        self.snapshot = self._collector.sample()
        self._next_sample = time.monotonic() + self._interval
        status = self.snapshot.status_of(self._source)
        if status is None or status.state == "missing":
            reason = status.reason if status else "it is switched off"
            raise OSError(errno.ENODATA, f"{self._source} is missing: {reason}")
        self._queue.extend(self.snapshot.table(self._source))
        lost = (self.snapshot.system[f"{self._source}_dropped"] or 0) - self.dropped
        if lost > 0:
            self.dropped += lost
            warnings.warn(f"{self._source}: {lost} lost, {self.dropped} in all", LossWarning, 3)
        return status.state

    def poll(self) -> list[_Row]:
        """The rows that have come and were not yet taken, without waiting."""
        self._sample()
        return [self._queue.popleft() for _ in range(len(self._queue))]

    def __next__(self) -> _Row:
        while not self._queue:
            time.sleep(max(min(self._next_sample, self._end) - time.monotonic(), 0))
            is_last = time.monotonic() >= self._end
            try:
                self._sample()
            except ValueError:
                if self._collector.closed:
                    raise StopIteration from None
                raise
            if is_last:
                self.close()
        return self._queue.popleft()

    def close(self) -> None:
        """Stop listening. Any thread may call it, to end a loop in another."""
        self._collector.close()

    def __enter__(self) -> Stream[_Row]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<isotop.Stream '{self._source}': {self.dropped} dropped>"


def life_events(*, interval: float = 0.1, duration: float | None = None,
                **options: OptionValue) -> Stream[rows.LifeEvent]:
    """Every fork, exec and exit from now on, fetched every `interval` seconds.

    The keywords are those of a Collector.
    """
    return Stream("life_events", interval, duration, options)


def journal(*, interval: float = 0.1, duration: float | None = None,
            **options: OptionValue) -> Stream[rows.Journal]:
    """The last entries of systemd's journal, then each new one. See life_events()."""
    return Stream("journal", interval, duration, options)
