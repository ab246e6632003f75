"""tools/layers.py BUILD: check the includes of lib/, and the search paths of that build."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of lib/ includes only from the lines below its own.
LAYERS = [
    ["record", "demo"],
    ["collector"],
    ["output"],
    ["query"],
    ["frame", "sources", "streams"],
    ["background"],
    ["scan"],
    ["model"],
    ["bpf"],
    ["os"],
    ["util"],
]
DEPTH = {folder: depth for depth, line in enumerate(LAYERS) for folder in line}

# A header of ours that <...> finds in a folder of one of these names would hide the system's.
SYSTEM_FOLDERS = ["sys", "linux", "bpf"]
SEARCH_FLAG = re.compile(r"(?:^|\0)(?:-I|-isystem|-idirafter)\0?([^\0]+)")


def wrong_includes(lib: Path) -> Iterator[str]:
    for path in sorted(lib.glob("*/**/*.[ch]")):
        own = path.relative_to(lib).parts[0]
        if own not in DEPTH:
            yield f"{path}: {own}/ has no place in LAYERS of tools/layers.py"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if not (match := re.match(r'\s*#\s*include\s*"(.*?)"', line)):
                continue
            # The compiler looks beside the file, then in lib/. Generated headers are in neither.
            found = [folder / match[1] for folder in (path.parent, lib)
                     if (folder / match[1]).exists()]
            other = Path(os.path.relpath(found[0], lib)).parts[0] if found else own
            if other != own and DEPTH.get(other, -1) <= DEPTH[own]:
                yield f"{path}:{number}: {own}/ includes {match[1]}, which is not in a lower layer"


def reachable_headers(root: Path, build: Path) -> Iterator[str]:
    searched = {Path(entry["directory"], folder).resolve()
                for entry in json.loads((build / "compile_commands.json").read_text())
                for folder in SEARCH_FLAG.findall("\0".join(shlex.split(entry["command"])))}
    for folder in sorted(searched):
        if folder.is_relative_to(root.resolve()):
            yield from (f"{header}: can be included as <{header.relative_to(folder)}>; use -iquote"
                        for name in SYSTEM_FOLDERS for header in folder.glob(f"{name}/**/*.h"))


if __name__ == "__main__":
    problems = [*wrong_includes(Path("lib")), *reachable_headers(Path(), Path(sys.argv[1]))]
    sys.exit("\n".join(problems) or None)
