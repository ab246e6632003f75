"""Write lib/isotop.map and lib/old_versions.c, from the headers and tests/abi/released.txt.

A function that is new, and an accessor whose row has more members than at the last release, gets
the version of the next release. Each version that a release had stays, as a function in
old_versions.c that calls the newest.
"""

from __future__ import annotations

from pathlib import Path

import abi_headers
from abi_headers import Node

NOTICE = "/* Written by ./dev abi. docs/abi.md explains the versions. */\n"

OLD_VERSIONS_HEAD = """\
/* Each function here is an accessor as an earlier release had it: the row has only grown since. */
#include <isotop/isotop.h>

/* clang-format off */
#define OLD_VERSION(name, major, minor, row, parameters, arguments) \\
\tconst struct row *name##_##major##_##minor parameters; \\
\tconst struct row *name##_##major##_##minor parameters { return name arguments; } \\
\t__asm__(".symver " #name "_" #major "_" #minor ", " #name "@ISOTOP_" #major "." #minor)

"""

Version = tuple[int, int]


def released(root: Path) -> set[str]:
    return set((root / "tests/abi/released.txt").read_text().splitlines())


def parse_version(text: str) -> Version:
    major, minor = text.split(".")
    return int(major), int(minor)


def dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def next_release(promises: set[str]) -> Version:
    major, minor = max(parse_version(line.split()[1]) for line in promises
                       if line.startswith("release "))
    return major, minor + 1


def accessor_lines(include: Path, newest: dict[str, str]) -> dict[str, str]:
    """For each accessor, the line that says how much of its row its newest version vouches for."""
    rows = abi_headers.rows(include)
    return {name: f"accessor {name}@{newest.get(name)} gives "
                  f"{len(abi_headers.members(rows[row]))} members of {row}"
            for name, row in abi_headers.accessors(include).items()}


def versions(include: Path, promises: set[str]) -> dict[str, list[Version]]:
    """Those that each function needs, oldest first."""
    needed: dict[str, list[Version]] = {name: [] for name in abi_headers.functions(include)}
    for line in promises:
        name, _, version = line.removeprefix("symbol ").partition("@ISOTOP_")
        if name in needed:
            needed[name].append(parse_version(version))
    newest = {name: f"ISOTOP_{dotted(max(had))}" for name, had in needed.items() if had}
    grown = {name for name, line in accessor_lines(include, newest).items() if line not in promises}
    return {name: sorted(had) + [next_release(promises)] * (not had or name in grown)
            for name, had in sorted(needed.items())}


def version_script(needed: dict[str, list[Version]]) -> str:
    """A name is in its newest node alone, and `local` in the last: all linkers agree on that."""
    nodes = sorted({version for had in needed.values() for version in had})
    text, parent = NOTICE, ""
    for node in nodes:
        names = "".join(f"\t{name};\n" for name, had in needed.items() if had[-1] == node)
        text += (f"ISOTOP_{dotted(node)} {{\n" + (names and f"global:\n{names}")
                 + "local:\n\t*;\n" * (node == nodes[-1]) + f"}}{parent};\n")
        parent = f" ISOTOP_{dotted(node)}"
    return text


def old_version(function: Node, row: str, version: Version) -> str:
    parameters = abi_headers.inner(function, "ParmVarDecl")
    declared = ", ".join(f"{node['type']['qualType']} {node['name']}" for node in parameters)
    passed = ", ".join(node["name"] for node in parameters)
    return (f"OLD_VERSION({function['name']}, {version[0]}, {version[1]}, {row}, "
            f"({declared.replace('* ', '*')}), ({passed}));\n")


def files(root: Path) -> dict[Path, str]:
    include = root / "include"
    needed = versions(include, released(root))
    functions, accessors = abi_headers.functions(include), abi_headers.accessors(include)
    old = "".join(old_version(functions[name], accessors[name], version)
                  for name, had in needed.items() for version in had[:-1])
    return {root / "lib/isotop.map": version_script(needed),
            root / "lib/old_versions.c":
                NOTICE + OLD_VERSIONS_HEAD + old + "/* clang-format on */\n"}


def write(root: Path) -> None:
    for path, text in files(root).items():
        if path.read_text() != text:
            path.write_text(text)
            print(f"abi: wrote {path.relative_to(root)}")


if __name__ == "__main__":
    write(Path(__file__).resolve().parent.parent)
