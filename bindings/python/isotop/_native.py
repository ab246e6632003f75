"""The C library: finding it, its structs and prototypes, and who frees what."""

from __future__ import annotations

import codecs
import ctypes
import itertools
import os
import weakref
from ctypes import (POINTER, c_bool, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t,
                    c_uint8, c_uint32, c_uint64, c_void_p)
from typing import Any, Callable, Iterator, Mapping, NoReturn

SONAME = "libisotop.so.1"
NO_PROCESS = c_size_t(-1).value


class Reading(ctypes.Structure):
    _fields_ = [("state", c_uint8), ("partial", c_uint8), ("resuming", c_uint8),
                ("reserved", c_uint8 * 5), ("time_ns", c_int64)]


class Identity(ctypes.Structure):
    _fields_ = [("pid", c_int32), ("name_hash", c_uint32), ("start_ticks", c_uint64),
                ("rss_bytes", c_uint64), ("cpu_percent", c_double)]


# The library allocates the next six, so their leading members are enough.
class Column(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("unit", c_char_p), ("description", c_char_p),
                ("state", c_char_p), ("type", c_uint32), ("flags", c_uint32), ("offset", c_uint32),
                ("state_offset", c_uint32), ("holder", c_void_p)]


class Table(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("extends", c_char_p), ("description", c_char_p),
                ("columns", c_void_p), ("row_size", c_uint32), ("flags", c_uint32)]


class Source(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("description", c_char_p), ("bit", c_uint64),
                ("needs", c_uint64), ("flags", c_uint64)]


class Option(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("default_value", c_char_p), ("description", c_char_p)]


class RecordingInfo(ctypes.Structure):
    _fields_ = [("first_unix", c_double), ("last_unix", c_double), ("snapshots", c_uint64),
                ("segments", c_uint64), ("bytes", c_uint64), ("gaps", c_uint64),
                ("host", c_char_p), ("tables", POINTER(c_char_p))]


class Gap(ctypes.Structure):
    _fields_ = [("from_unix", c_double), ("to_unix", c_double), ("cause", c_char_p)]


LogFunction = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)

_OUT = POINTER(c_void_p)

# Each function's result, then its arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "isotop_version": (c_char_p,),
    "isotop_now_ns": (c_int64,),
    "isotop_options_new": (c_int, _OUT),
    "isotop_options_free": (None, c_void_p),
    "isotop_options_set": (c_int, c_void_p, c_char_p, c_char_p),
    "isotop_options_error": (c_char_p, c_void_p),
    "isotop_options_set_log": (None, c_void_p, LogFunction, c_void_p),
    "isotop_options_schema": (c_void_p, c_void_p),
    "isotop_schema_source": (c_void_p, c_void_p, c_size_t),
    "isotop_schema_option": (c_void_p, c_void_p, c_size_t),
    "isotop_schema_table": (c_void_p, c_void_p, c_size_t),
    "isotop_table_column": (c_void_p, c_void_p, c_size_t),
    "isotop_table_source": (c_void_p, c_void_p),
    "isotop_collector_new": (c_int, c_void_p, _OUT),
    "isotop_collector_set_demand": (c_int, c_void_p, c_uint64),
    "isotop_collector_set_option": (c_int, c_void_p, c_char_p, c_char_p),
    "isotop_collector_error": (c_char_p, c_void_p),
    "isotop_collector_invalidate": (c_int, c_void_p, c_int32),
    "isotop_collector_rejoin": (c_int, c_void_p, c_void_p, _OUT),
    "isotop_collector_sample": (c_int, c_void_p, _OUT),
    "isotop_collector_refresh": (c_int, c_void_p, c_int),
    "isotop_collector_settle": (c_int, c_void_p, c_int, c_int, _OUT),
    "isotop_collector_fd": (c_int, c_void_p),
    "isotop_collector_free": (c_int, c_void_p),
    "isotop_background_new": (c_int, c_void_p, _OUT),
    "isotop_background_set_demand": (c_int, c_void_p, c_uint64),
    "isotop_background_publish": (c_int, c_void_p, POINTER(Identity), c_size_t, c_int64),
    "isotop_background_extras": (c_int, c_void_p, _OUT),
    "isotop_background_refresh": (c_int, c_void_p, c_int),
    "isotop_background_fd": (c_int, c_void_p),
    "isotop_background_free": (c_int, c_void_p),
    "isotop_extras_cycle": (c_uint64, c_void_p),
    "isotop_extras_unref": (None, c_void_p),
    "isotop_merge": (c_int, c_void_p, POINTER(Identity), c_size_t, c_int64, _OUT),
    "isotop_snapshot_unref": (None, c_void_p),
    "isotop_snapshot_time_ns": (c_int64, c_void_p),
    "isotop_snapshot_time_unix": (c_double, c_void_p),
    "isotop_snapshot_is_complete": (c_bool, c_void_p),
    "isotop_snapshot_sources": (POINTER(c_char_p), c_void_p),
    "isotop_snapshot_missing": (POINTER(c_char_p), c_void_p),
    "isotop_snapshot_has": (c_bool, c_void_p, c_void_p),
    "isotop_snapshot_row_count": (c_size_t, c_void_p, c_void_p),
    "isotop_snapshot_row": (POINTER(Reading), c_void_p, c_void_p, c_size_t),
    "isotop_snapshot_row_process": (c_size_t, c_void_p, c_void_p, c_size_t),
    "isotop_snapshot_find_process": (c_size_t, c_void_p, c_int32),
    "isotop_snapshot_column":
        (c_size_t, c_void_p, c_void_p, c_size_t, c_size_t, c_void_p, c_void_p),
    "isotop_snapshot_to_json": (c_int, c_void_p, c_void_p, _OUT),
    "isotop_snapshot_is_demo": (c_bool, c_void_p),
    "isotop_demo_snapshot": (c_int, c_uint32, _OUT),
    "isotop_text_free": (None, c_void_p),
    "isotop_query_new": (c_int, c_void_p, _OUT),
    "isotop_query_free": (None, c_void_p),
    "isotop_query_set": (c_int, c_void_p, c_char_p, c_char_p),
    "isotop_query_error": (c_char_p, c_void_p),
    "isotop_query_sources": (c_uint64, c_void_p),
    "isotop_query_configure": (c_int, c_void_p, c_void_p),
    "isotop_query_snapshot": (c_int, c_void_p, c_void_p, c_int, c_int, _OUT),
    "isotop_snapshot_select": (c_int, c_void_p, c_void_p, c_char_p, _OUT),
    "isotop_selection_free": (None, c_void_p),
    "isotop_selection_column": (c_void_p, c_void_p, c_size_t),
    "isotop_selection_row_count": (c_size_t, c_void_p),
    "isotop_selection_row_index": (c_size_t, c_void_p, c_size_t),
    "isotop_selection_value": (c_int, c_void_p, c_size_t, c_size_t, c_void_p),
    "isotop_selection_unknown_members": (c_size_t, c_void_p, c_size_t, c_size_t),
    "isotop_query_table": (c_void_p, c_void_p, c_size_t),
    "isotop_snapshot_schema": (c_void_p, c_void_p),
    "isotop_snapshot_to_arrow":
        (c_int, c_void_p, c_void_p, c_char_p, c_void_p, c_size_t, c_void_p),
    "isotop_recorder_new": (c_int, _OUT),
    "isotop_recorder_free": (None, c_void_p),
    "isotop_recorder_set": (c_int, c_void_p, c_char_p, c_char_p),
    "isotop_recorder_open": (c_int, c_void_p, c_char_p),
    "isotop_recorder_add": (c_int, c_void_p, c_void_p),
    "isotop_recorder_close": (c_int, c_void_p),
    "isotop_recorder_error": (c_char_p, c_void_p),
    "isotop_recording_new": (c_int, _OUT),
    "isotop_recording_free": (None, c_void_p),
    "isotop_recording_set_log": (None, c_void_p, LogFunction, c_void_p),
    "isotop_recording_open": (c_int, c_void_p, c_char_p),
    "isotop_recording_error": (c_char_p, c_void_p),
    "isotop_recording_schema": (c_void_p, c_void_p),
    "isotop_recording_inspect": (c_int, c_void_p, c_void_p),
    "isotop_recording_gap": (c_void_p, c_void_p, c_size_t),
    "isotop_recording_parse_time": (c_int, c_void_p, c_char_p, c_void_p),
    "isotop_recording_at": (c_int, c_void_p, c_double, _OUT),
    "isotop_recording_last": (c_int, c_void_p, _OUT),
    "isotop_recording_seek": (c_int, c_void_p, c_double, c_double),
    "isotop_recording_next": (c_int, c_void_p, _OUT),
    "isotop_recording_to_arrow": (c_int, c_void_p, c_void_p, c_char_p, c_void_p),
}


def _load() -> ctypes.CDLL:
    bundled = os.path.join(os.path.dirname(os.path.abspath(__file__)), SONAME)
    path = os.environ.get("ISOTOP_LIBRARY") or (bundled if os.path.exists(bundled) else SONAME)
    try:
        library = ctypes.CDLL(path)  # Unlike PyDLL, it releases the GIL for every call.
        for name, (result, *arguments) in PROTOTYPES.items():
            function = getattr(library, name)
            function.restype = result
            function.argtypes = arguments
    except (OSError, AttributeError) as error:
        raise ImportError(f"cannot load libisotop: {error} (ISOTOP_LIBRARY can give its path)",
                          name="isotop", path=path) from None
    return library


lib = _load()


# For a character that was cut short, "replace" would give one U+FFFD and not one a byte.
codecs.register_error("isotop", lambda error: ("\ufffd", getattr(error, "start") + 1))


def text(raw: bytes) -> str:
    """Decode as the JSON writer does, so that every string can be printed."""
    return raw.decode("utf-8", "isotop")


def check(result: int, causes: Mapping[int, str] | None = None) -> int:
    """Raise the OSError for a negative errno. `causes` has better words for some numbers."""
    if result < 0:
        raise OSError(-result, (causes or {}).get(-result) or os.strerror(-result))
    return result


def listed(function: Callable[[Any, int], int | None], owner: object) -> Iterator[int]:
    """The addresses that an accessor gives for 0, 1, 2 and so on, up to a NULL."""
    for index in itertools.count():
        address = function(owner, index)
        if address is None:
            return
        yield address


class Pointer:
    """Owns a C object for as long as anything refers to it. ctypes takes it as an argument."""

    def __init__(self, address: int, free: Callable[[int], object]) -> None:
        self._as_parameter_ = c_void_p(address)
        self.free = weakref.finalize(self, free, address)
        self.free.atexit = False  # Daemon threads and other exit handlers may still be using it.

    def __deepcopy__(self, memo: object) -> Pointer:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle what lives in libisotop's memory: send to_dict() instead")


def create(function: Callable[..., int], *arguments: object, free: Callable[[int], object],
           causes: Mapping[int, str] | None = None) -> Pointer:
    """Call a function whose last argument receives a new object."""
    out = c_void_p()
    check(function(*arguments, ctypes.byref(out)), causes)
    assert out.value is not None
    return Pointer(out.value, free)
