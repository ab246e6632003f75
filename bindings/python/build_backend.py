"""The build backend: meson-python, with its wheel tagged for every Python 3.

meson-python takes any compiled file for an extension module, and has no setting for the tags. The
library is loaded through ctypes, so only the platform matters.
"""

from __future__ import annotations

import base64
import hashlib
import importlib
import pathlib
import re
import tempfile
import zipfile
from typing import Any

mesonpy = importlib.import_module("mesonpy")  # It has no type annotations.


def __getattr__(hook: str) -> Any:
    """Every other hook is meson-python's own."""
    return getattr(mesonpy, hook)


def _retag(built: zipfile.ZipFile, wheel: zipfile.ZipFile, tag: str) -> None:
    name, = (name for name in built.namelist() if name.endswith(".dist-info/WHEEL"))
    record = name.removesuffix("WHEEL") + "RECORD"
    text = re.sub(rb"(?m)^Tag: .*$", f"Tag: {tag}".encode(), built.read(name))
    digest = base64.urlsafe_b64encode(hashlib.sha256(text).digest()).rstrip(b"=").decode()
    changed = {name: text,
               record: re.sub(rb"(?m)^" + re.escape(name.encode()) + rb",.*$",
                              f"{name},sha256={digest},{len(text)}".encode(), built.read(record))}
    for member in built.infolist():
        wheel.writestr(member, changed.get(member.filename) or built.read(member))


def build_wheel(wheel_directory: str, config_settings: dict[str, Any] | None = None,
                metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, mesonpy.build_wheel(folder, config_settings))
        project, _, _, platform = path.stem.rsplit("-", 3)
        name = f"{project}-py3-none-{platform}.whl"
        with zipfile.ZipFile(path) as built, \
                zipfile.ZipFile(pathlib.Path(wheel_directory, name), "w") as wheel:
            _retag(built, wheel, f"py3-none-{platform}")
    return name
