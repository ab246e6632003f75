"""Turning Python arguments into the library's options, demand bits and milliseconds."""

from __future__ import annotations

import contextlib
import errno
import math
import os
import re
from typing import Callable, Iterable, Mapping, Union

from ._native import LogFunction, Pointer, create, lib, text
from ._schema import schema

Names = Union[str, Iterable[str]]
OptionValue = Union[str, bytes, int, "os.PathLike[str]", Iterable[Union[str, int]], None]

_LONGEST_MS = 2**31 - 1
_KEYS = {name.replace(".", "_"): name for name in schema.options}


class OptionError(OSError, ValueError):
    """An unknown option, source or query key, or a value that the library rejects."""


def check_setting(result: int, message: bytes) -> None:
    if result < 0:
        raise OptionError(-result, text(message) or os.strerror(-result))


def encode(key: str, value: object) -> bytes:
    if isinstance(value, (str, bytes, os.PathLike)):
        encoded = os.fsencode(value)
    elif isinstance(value, Iterable):
        separator = b"\n" if key == "totals.group" else b","  # A condition can hold a comma.
        encoded = separator.join(encode(key, item) for item in value)
    else:
        encoded = str(int(value) if isinstance(value, bool) else value).encode()
    if b"\0" in encoded:
        raise OptionError(errno.EINVAL, f"{key}: the value holds a NUL")
    # To the library an empty scope is no scope, which nobody who passes an empty list wants.
    if not encoded and key.startswith("scope."):
        raise OptionError(errno.EINVAL, f"{key}: the scope is empty; None samples every process")
    return encoded


def option_key(keyword: str) -> str:
    """A keyword spells the dot of a key as an underscore."""
    return _KEYS.get(keyword, keyword)


def settings_of(keywords: Mapping[str, OptionValue]) -> dict[str, bytes]:
    """None leaves the default."""
    values = {option_key(keyword): value for keyword, value in keywords.items()}
    return {key: encode(key, value) for key, value in values.items()
            if value is not None or key not in schema.options}


def new_options(settings: Mapping[str, bytes]) -> Pointer:
    options = create(lib.isotop_options_new, free=lib.isotop_options_free)
    for key, value in settings.items():
        result = lib.isotop_options_set(options, key.encode(), value)
        check_setting(result, lib.isotop_options_error(options))
    return options


def demand_bits(demand: Names | None) -> int:
    names = encode("demand", () if demand is None else demand)
    new_options({"demand": names})  # For the library's own words about a bad name.
    words = re.findall(r"\w+", text(names).lower().replace("-", "_"))
    return sum(source._bit for name, source in schema.sources.items()
               if name in words or "all" in words)


def construct(new: Callable[..., int], free: Callable[[int], object],
              settings: Mapping[str, bytes]) -> Pointer:
    """Make something from options, or raise what the library logs about the failure."""
    options = new_options(settings)
    try:
        return create(new, options, free=free)
    except OSError as error:
        failure = error

    # Only this second try has a callback, which a live object could call while Python shuts down.
    messages: list[str] = []
    log = LogFunction(lambda data, level, message: messages.append(text(message)))
    lib.isotop_options_set_log(options, log, None)
    with contextlib.suppress(OSError):
        create(new, options, free=free).free()
    raise OSError(failure.errno, "; ".join(messages) or failure.strerror)


def milliseconds(name: str, seconds: float | None) -> int:
    """None is no limit, which the library spells as -1."""
    if seconds is None:
        return -1
    if not seconds >= 0:
        raise ValueError(f"{name} must be zero or more seconds, not {seconds!r}")
    return math.ceil(min(seconds * 1000, _LONGEST_MS))
