"""Handing the library's Arrow streams to other packages, in the capsule that they expect."""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_void_p, py_object
from typing import Callable

_NAME = b"arrow_array_stream"  # A capsule does not copy its name.

_Callback = ctypes.CFUNCTYPE(None, c_void_p)
_new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, _Callback)(
    ("PyCapsule_New", ctypes.pythonapi))


class _Stream(ctypes.Structure):
    _fields_ = [("get_schema", c_void_p), ("get_next", c_void_p), ("get_last_error", c_void_p),
                ("release", _Callback), ("private_data", c_void_p)]


_streams: dict[int, _Stream] = {}  # By the address of the capsule.


@_Callback
def _destroy(address: int) -> None:
    """A consumer that has taken the stream has left no `release` in it."""
    stream = _streams.pop(address)
    if stream.release:
        stream.release(ctypes.addressof(stream))


def capsule(fill: Callable[[object], object]) -> object:
    """`fill` gets the pointer to a struct ArrowArrayStream, and raises if it fails."""
    stream = _Stream()
    fill(ctypes.byref(stream))
    made = _new_capsule(ctypes.addressof(stream), _NAME, _destroy)
    _streams[id(made)] = stream
    return made
