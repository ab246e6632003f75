"""Handing the library's Arrow streams to other packages, in the capsule that they expect."""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_void_p, py_object
from typing import Callable, TypeVar

_NAME = b"arrow_array_stream"  # A capsule does not copy its name.

_Kept = TypeVar("_Kept")
_Callback = ctypes.CFUNCTYPE(None, c_void_p)
_new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, _Callback)(
    ("PyCapsule_New", ctypes.pythonapi))


class _Stream(ctypes.Structure):
    _fields_ = [("get_schema", c_void_p), ("get_next", c_void_p), ("get_last_error", c_void_p),
                ("release", _Callback), ("private_data", c_void_p)]


_streams: dict[int, _Stream] = {}  # By the address of the capsule.


def _destroy(address: int, streams: dict[int, _Stream] = _streams) -> None:
    """A consumer that has taken the stream has left no `release` in it."""
    stream = streams.pop(address)
    if stream.release:
        stream.release(ctypes.addressof(stream))


def immortal(callback: _Kept) -> _Kept:
    """Keep a callback that foreign code may call while Python shuts down."""
    ctypes.pythonapi.Py_IncRef(py_object(callback))
    return callback


_DESTROY = immortal(_Callback(_destroy))


def capsule(fill: Callable[[object], object]) -> object:
    """`fill` gets the pointer to a struct ArrowArrayStream, and raises if it fails."""
    stream = _Stream()
    fill(ctypes.byref(stream))
    made = _new_capsule(ctypes.addressof(stream), _NAME, _DESTROY)
    _streams[id(made)] = stream
    return made
