"""Reading a recording."""

from __future__ import annotations

import ctypes
import datetime
import errno
import math
import os
import time
import warnings
from dataclasses import dataclass
from typing import Any, Iterator, Union

from . import _arrow, _native
from ._native import LogFunction, Pointer, create, lib, text
from ._options import OptionValue, encode
from ._query import new_query
from ._schema import Schema
from ._snapshot import Snapshot, _names
from ._streams import LossWarning
from ._table import AbsentSourceError

Time = Union[str, float, datetime.datetime, datetime.timedelta]

_LOOK_INTERVAL_SECONDS = 0.1  # How often a recording that is being written is looked at.
_BAD_TIME = (errno.EINVAL, errno.ERANGE)


class TimeError(OSError, ValueError):
    """What was given is no time, could be two, or is outside the recording."""


@dataclass(frozen=True)
class Gap:
    """A break between two snapshots: a "restart", "reboot", "pause", "clock step" or "damage"."""

    from_unix: float
    to_unix: float
    cause: str


@dataclass(frozen=True)
class RecordingInfo:
    """What a recording holds. The times are None if it has no snapshot."""

    host: str
    first_unix: float | None
    last_unix: float | None
    snapshots: int
    bytes: int
    tables: list[str]
    gaps: list[Gap]


def _warn(data: object, level: int, message: bytes) -> None:
    warnings.warn(text(message), LossWarning)


_WARN = _arrow.immortal(LogFunction(_warn))  # For streams, which foreign code reads.


class _Reader:
    """One of the library's readers, for one thread."""

    def __init__(self, path: bytes) -> None:
        losses: list[bytes] = []
        self._losses = losses
        self._log = LogFunction(lambda data, level, message: losses.append(message))
        self._schema: Schema | None = None
        self.pointer = create(lib.isotop_recording_new, free=lib.isotop_recording_free)
        lib.isotop_recording_set_log(self.pointer, self._log, None)
        self.check(lib.isotop_recording_open(self.pointer, path))

    def check(self, result: int, *expected: int) -> int:
        """Warnings are given here, as an exception cannot leave a callback."""
        while self._losses:
            warnings.warn(text(self._losses.pop(0)), LossWarning, stacklevel=3)
        if result < 0 and -result not in expected:
            kind = TimeError if -result in _BAD_TIME else OSError
            raise kind(-result, text(lib.isotop_recording_error(self.pointer)))
        return -result

    def seconds(self, when: Time) -> float:
        if isinstance(when, datetime.datetime):
            return when.timestamp()
        if isinstance(when, datetime.timedelta):
            return time.time() - abs(when.total_seconds())
        if isinstance(when, (int, float)):
            return float(when)
        parsed = ctypes.c_double()
        self.check(lib.isotop_recording_parse_time(self.pointer, encode("time", when),
                                                   ctypes.byref(parsed)))
        return parsed.value

    def seek(self, since: Time | None, until: Time | None) -> tuple[float, float]:
        span = (-math.inf if since is None else self.seconds(since),
                math.inf if until is None else self.seconds(until))
        self.check(lib.isotop_recording_seek(self.pointer, *span))
        return span

    def take(self, function: Any, *arguments: float) -> Snapshot:
        out = ctypes.c_void_p()
        result = function(self.pointer, *arguments, ctypes.byref(out))
        pointer = Pointer(out.value, lib.isotop_snapshot_unref) if out.value else None
        self.check(result)
        assert pointer
        # Each snapshot has the tables and columns that its segment describes.
        address = lib.isotop_snapshot_schema(pointer)
        if not self._schema or self._schema._address != address:
            self._schema = Schema(address)
        return Snapshot(pointer, self._schema)

    def snapshots(self, follow: bool) -> Iterator[Snapshot]:
        while True:
            try:
                snapshot = self.take(lib.isotop_recording_next)
            except OSError as error:
                if error.errno not in (errno.ENODATA, errno.EAGAIN):
                    raise
                if error.errno == errno.ENODATA or not follow:
                    return
                time.sleep(_LOOK_INTERVAL_SECONDS)
            else:
                yield snapshot


class RecordedTable:
    """One table of many snapshots, for pyarrow, polars or DuckDB. It can be read many times.

    The first column, `sample_unix`, is the time of the row's snapshot. Unknown is null.
    """

    def __init__(self, path: bytes, name: str, since: Time | None, until: Time | None,
                 query: dict[str, OptionValue]) -> None:
        reader = _Reader(path)
        self.name = name
        self._path = path
        self._span = reader.seek(since, until)
        self._query = new_query({**query, "tables": name},
                                lib.isotop_recording_schema(reader.pointer))
        self.__arrow_c_stream__()  # Fails now if something was not recorded.

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = _Reader(self._path)
        table = _native.Table.from_address(lib.isotop_query_table(self._query, 0))
        reader.seek(*self._span)
        lib.isotop_recording_set_log(reader.pointer, _WARN, None)

        def fill(out: object) -> None:
            result = lib.isotop_recording_to_arrow(reader.pointer, self._query, table.name, out)
            if reader.check(result, errno.ENOENT):
                raise AbsentSourceError(text(lib.isotop_recording_error(reader.pointer)))

        return _arrow.capsule(fill)

    def __repr__(self) -> str:
        return f"<isotop.RecordedTable '{self.name}' of {os.fsdecode(self._path)!r}>"


class Recording:
    """A folder that a recorder has written, or is writing. Iterate over it for its snapshots.

    A time is a text as `isotop-dump --at` takes it, seconds since 1970, a datetime, or a timedelta
    before now. What is cut or damaged is passed over with a LossWarning. Threads can share it.
    """

    def __init__(self, path: str | bytes | os.PathLike[str]) -> None:
        self._path = os.path.abspath(encode("path", os.fspath(path)))
        _Reader(self._path)

    def at(self, time: Time) -> Snapshot:
        """The last snapshot that was taken at or before that time. Raises TimeError."""
        reader = _Reader(self._path)
        return reader.take(lib.isotop_recording_at, reader.seconds(time))

    def last(self) -> Snapshot:
        """The snapshot that was added last."""
        return _Reader(self._path).take(lib.isotop_recording_last)

    def snapshots(self, since: Time | None = None, until: Time | None = None, *,
                  follow: bool = False) -> Iterator[Snapshot]:
        """Those from one time to another. With `follow`, it waits while a recorder is at work."""
        reader = _Reader(self._path)
        reader.seek(since, until)
        return reader.snapshots(follow)

    def __iter__(self) -> Iterator[Snapshot]:
        return self.snapshots()

    def table(self, name: str, since: Time | None = None, until: Time | None = None,
              **query: OptionValue) -> RecordedTable:
        """That table of each snapshot, as an Arrow stream.

        The keywords are those of Snapshot.to_json(), such as `columns` and `where`, and apply to
        each snapshot.
        """
        if "tables" in query:
            raise TypeError("table() takes no 'tables': its first argument names the table")
        return RecordedTable(self._path, name, since, until, query)

    def info(self) -> RecordingInfo:
        """What the folder holds now. It lists the first 1,000 gaps."""
        reader = _Reader(self._path)
        out = ctypes.POINTER(_native.RecordingInfo)()
        reader.check(lib.isotop_recording_inspect(reader.pointer, ctypes.byref(out)))
        info = out.contents
        gaps = map(_native.Gap.from_address,
                   _native.listed(lib.isotop_recording_gap, reader.pointer))
        first, last = (info.first_unix, info.last_unix) if info.snapshots else (None, None)
        return RecordingInfo(text(info.host), first, last, info.snapshots, info.bytes,
                             _names(info.tables),
                             [Gap(gap.from_unix, gap.to_unix, text(gap.cause)) for gap in gaps])

    def __repr__(self) -> str:
        return f"<isotop.Recording {os.fsdecode(self._path)!r}>"
