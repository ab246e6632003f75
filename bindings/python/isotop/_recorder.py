"""Writing snapshots to a recording."""

from __future__ import annotations

import os
import threading

from ._native import create, lib, text
from ._options import check_setting, encode
from ._snapshot import Snapshot


class Recorder:
    """Appends snapshots to a folder, which Recording and `isotop-dump --replay` read.

    `keep` is how much history stays: a time like "7d", a size like "2G", or "7d,2G". A second
    recorder on the same folder raises OSError. Threads can share a recorder.
    """

    def __init__(self, path: str | bytes | os.PathLike[str], *, keep: str | None = None) -> None:
        self._path = encode("path", os.fspath(path))
        self._turn = threading.Lock()
        self._pointer = create(lib.isotop_recorder_new, free=lib.isotop_recorder_free)
        if keep is not None:
            result = lib.isotop_recorder_set(self._pointer, b"keep", encode("keep", keep))
            check_setting(result, lib.isotop_recorder_error(self._pointer))
        self._check(lib.isotop_recorder_open(self._pointer, self._path))

    def _check(self, result: int) -> None:
        if result < 0:
            raise OSError(-result, text(lib.isotop_recorder_error(self._pointer)))

    def add(self, snapshot: Snapshot) -> None:
        """Append a snapshot. After an OSError, as for a full disk, the next call may succeed."""
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"a recorder takes a Snapshot, not {type(snapshot).__name__}")
        with self._turn:
            self._check(lib.isotop_recorder_add(self._pointer, snapshot._pointer))

    def close(self) -> None:
        """Sync what was added, and let go of the folder."""
        with self._turn:
            self._check(lib.isotop_recorder_close(self._pointer))

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<isotop.Recorder {os.fsdecode(self._path)!r}>"
