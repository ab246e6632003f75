"""What a collector and a background share: being safe to close, to share and to fork."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from typing import Any, Callable, ClassVar, Iterator, Mapping, TypeVar

from ._native import Pointer, check, lib
from ._options import Names, OptionValue, construct, demand_bits, settings_of
from ._schema import schema

_Self = TypeVar("_Self", bound="Sampler")
_Result = TypeVar("_Result")

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(after_in_child=_count_fork)


def _this_process() -> tuple[int, int]:
    """A pid can come round again, and a host written in C can fork without telling Python."""
    return os.getpid(), _forks


def interruptibly(call: Callable[[], _Result]) -> _Result:
    """Make a long call on a thread of its own, as Python runs no signal handler while in C.

    If a handler raises, the call is left to finish there.
    """
    results: list[_Result] = []
    errors: list[Exception] = []

    def work() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            results.append(call())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=work, name="isotop-wait", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # No thread is to be had, or Python is shutting down.
        return call()
    thread.join()
    if errors:
        raise errors.pop()
    return results[0]


class Session:
    """The C object of one process. A child makes its own, as a dead thread may hold the locks."""

    def __init__(self, pointer: Pointer) -> None:
        self.pointer = pointer
        # Both are reentrant, so that a signal handler can sample or close.
        self.turn = threading.RLock()  # For the calls that one thread at a time may make.
        self.lock = threading.RLock()
        self.users = 0


class Sampler:
    """The owner of a `struct isotop_KIND`."""

    _kind: ClassVar[str]

    def __init__(self, demand: Names, options: Mapping[str, OptionValue]) -> None:
        self._settings = settings_of(options)
        self._demand = demand_bits(demand)
        # These options demand their source, which setting the demand would otherwise undo.
        if self._settings.get("totals.by") or self._settings.get("totals.group"):
            self._demand |= demand_bits("totals")
        self._sessions: dict[tuple[int, int], Session] = {}
        self._closed = False
        self._session()

    def _function(self, verb: str) -> Any:
        return getattr(lib, f"isotop_{self._kind}_{verb}")

    def _session(self) -> Session:
        process = _this_process()
        if process not in self._sessions:
            pointer = construct(self._function("new"), self._function("free"), self._settings)
            check(self._function("set_demand")(pointer, self._demand))
            self._sessions.setdefault(process, Session(pointer))
        return self._sessions[process]

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError(f"the {self._kind} is closed")

    @contextlib.contextmanager
    def _use(self) -> Iterator[Session]:
        self._check_open()
        session = self._session()
        with session.lock:
            session.users += 1
        try:
            self._check_open()
            yield session
        finally:
            with session.lock:
                session.users -= 1
                self._free_if_unused(session)

    def _free_if_unused(self, session: Session) -> None:
        if self._closed and not session.users:
            session.pointer.free()

    def set_demand(self, demand: Names) -> None:
        """Replace the sources that are read besides the default ones, from the next cycle on."""
        bits = demand_bits(demand)
        with self._use() as session, session.lock:
            check(self._function("set_demand")(session.pointer, bits))
            self._demand = bits

    def fileno(self) -> int:
        """A descriptor that polls readable from the end of a cycle until its results are taken."""
        with self._use() as session:
            return check(self._function("fd")(session.pointer))

    @property
    def closed(self) -> bool:
        """Whether close() has been called."""
        return self._closed

    def close(self) -> None:
        """Stop the threads, as soon as calls in progress have returned. Snapshots stay valid."""
        self._closed = True
        session = self._sessions.get(_this_process())
        if session:
            with session.lock:
                self._free_if_unused(session)

    def __enter__(self: _Self) -> _Self:
        self._check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        demand = [name for name, source in schema.sources.items() if source._bit & self._demand]
        state = "closed" if self._closed else "open"
        return f"<isotop.{type(self).__name__}: {state}, demand={demand}>"
