"""The records of the public interface, in tests/abi/. `./dev abi` brings them up to date.

interface.txt has a line for everything that is public now, and released.txt for everything that a
release has had. Only the lines of released.txt are promises.

Each function takes the checkout and the build that it looks at, so that the tests can also show it
a broken copy.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import abi_headers
import abi_versions
from abi_headers import output
from abi_versions import released


def library(build: Path) -> Path:
    return build / "lib/libisotop.so.1"


def exported(build: Path) -> list[str]:
    """As name@@version, or name@version for one that a newer has superseded."""
    rows = output("nm", "-D", "--defined-only", library(build)).splitlines()
    return [name for _, kind, name in map(str.split, rows) if kind != "A"]


def accessors(include: Path, symbols: list[str], promises: set[str]) -> list[str]:
    """How much of its row each version of an accessor vouches for.

    The newest has the row of these headers, and one that is superseded keeps its released line. So
    a row that grows without a new version loses a line.
    """
    newest = dict(symbol.split("@@") for symbol in symbols if "@@" in symbol)
    return [*abi_versions.accessor_lines(include, newest).values(),
            *(line for line in promises
              if line.startswith("accessor ") and line.split()[1] in symbols)]


def listed_schema(build: Path) -> Any:
    """What isotop_schema_to_json() writes."""
    return json.loads(output(build / "cli/isotop-dump", "--list-columns", "--json"))


def column_names(build: Path) -> dict[str, set[str]]:
    return {table["name"]: {column["name"] for column in table["columns"]}
            for table in listed_schema(build)["tables"]}


def schema_keys(build: Path) -> list[str]:
    def paths(value: Any, path: str) -> Iterator[str]:
        if isinstance(value, list):
            for item in value:
                yield from paths(item, path)
        elif isinstance(value, dict):
            for key, item in value.items():
                yield path + key
                yield from paths(item, f"{path}{key}.")

    return list(paths(listed_schema(build), "json listing "))


def schema_lines(build: Path) -> list[str]:
    schema = listed_schema(build)
    lines = [f"option {option['name']}" for option in schema["options"]]
    lines += [f"source {source['name']} on {'default' if source['on_by_default'] else 'demand'}"
              for source in schema["sources"]]
    for table in schema["tables"]:
        lines.append(f"table {table['name']}")
        lines += [f"column {table['name']}.{column['name']} {column['type']} "
                  f"{'counter' if column['counter'] else 'gauge'} unit={column['unit']} "
                  f"state={column['state']} source={column['source'] or ''}"
                  for column in table["columns"]]
    return lines


@contextlib.contextmanager
def new_query(build: Path) -> Iterator[tuple[ctypes.CDLL, ctypes.c_void_p]]:
    isotop = ctypes.CDLL(str(library(build)))
    isotop.isotop_options_schema.restype = ctypes.c_void_p
    isotop.isotop_query_error.restype = ctypes.c_char_p
    isotop.isotop_query_sorts_by.restype = ctypes.c_bool
    options, query = ctypes.c_void_p(), ctypes.c_void_p()
    if isotop.isotop_options_new(ctypes.byref(options)) or isotop.isotop_query_new(
            ctypes.c_void_p(isotop.isotop_options_schema(options)), ctypes.byref(query)):
        raise MemoryError
    yield isotop, query
    isotop.isotop_query_free(query)
    isotop.isotop_options_free(options)


def query_keys(build: Path) -> list[str]:
    """The answer to an unknown key lists the real ones. They are the words of it that are taken."""
    with new_query(build) as (isotop, query):
        isotop.isotop_query_set(query, b"?", b"")
        return [f"query {word.decode()}"
                for word in re.findall(rb"\w+", isotop.isotop_query_error(query))
                if isotop.isotop_query_set(query, word, b"") != -errno.ENOENT]


def short_forms(build: Path) -> list[str]:
    """The column that a query takes each name without its last word for."""
    lines = []
    for table, columns in column_names(build).items():
        for word in {column.rpartition("_")[0] for column in columns} - columns - {""}:
            with new_query(build) as (isotop, query):
                isotop.isotop_query_set(query, b"tables", table.encode())
                isotop.isotop_query_set(query, b"sort", word.encode())
                lines += [f"short {table}.{word} is {column}" for column in columns
                          if isotop.isotop_query_sorts_by(query, column.encode())]
    return lines


def json_keys(build: Path) -> list[str]:
    """Those that are not columns, as the command really writes them."""
    def dump(flags: str) -> list[Any]:
        text = output(build / "cli/isotop-dump", "--json", *flags.split())
        return [json.loads(line) for line in text.splitlines()]

    columns = column_names(build)
    [snapshot], [grouped] = dump("--demo"), dump("--demo --group-by user")
    # Nothing in the demo is partial. This child's row is, as its command line is cut.
    with subprocess.Popen(["cat", *"-" * 100], stdin=subprocess.PIPE) as child:
        [cut] = dump(f"--pid {child.pid} --without all --demand commands --sample-ms 60 "
                     "--set commands.max_bytes=64")
    rows = [("row", "processes", row) for row in snapshot["processes"] + cut["processes"]]
    rows += [("group", "processes", row) for row in grouped["groups"]]
    rows += [("line", line["table"], line) for line in dump("--demo --events --count 1")]
    return ([f"json {key}" for key in {*snapshot, *grouped}]
            + [f"json {kind} {key}" for kind, table, row in rows
               for key in row if key not in columns.get(table, ())])


def demo_output(build: Path, flags: str) -> str:
    """Empty if the command refuses the flags."""
    return subprocess.run([str(build / "cli/isotop-dump"), "--demo", *flags.split()],
                          capture_output=True, encoding="utf-8").stdout


def csv_fields(build: Path) -> list[str]:
    """Those that are not columns."""
    columns = column_names(build)["processes"]
    return [f"csv {field}" for more in ("--follow --count 1", "--group-by user")
            for field in demo_output(build, f"--csv {more}").partition("\n")[0].split(",")
            if field not in columns]


def metrics(build: Path) -> list[str]:
    """Every table is tried, as only the library knows which have metrics."""
    choices = ["", "--group-by user", *(f"--tables {table}" for table in column_names(build))]
    text = "".join(demo_output(build, f"--prometheus {choice}") for choice in choices)
    return [" ".join(["metric", name, *re.findall(r'[{,](\w+)="', labels)])
            for name, labels in re.findall(r"^(isotop_\w+)(\{.*\})? ", text, re.M)]


def flags(build: Path) -> list[str]:
    text = output(build / "cli/isotop-dump", "--help")
    return [f"flag {flag}" for pair in re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", text, re.M)
            for flag in pair if flag]


def python_names(root: Path, build: Path) -> list[str]:
    environment = {**os.environ, "PYTHONPATH": str(root / "bindings/python"),
                   "ISOTOP_LIBRARY": str(library(build))}
    return output(sys.executable, Path(__file__).with_name("abi_python.py"),
                  env=environment).splitlines()


def interface(root: Path, build: Path) -> set[str]:
    """One line for each thing that is public."""
    symbols, promises = exported(build), released(root)
    return {*(line for line in promises if line.startswith("release ")),
            *(f"symbol {name.replace('@@', '@')}" for name in symbols),
            *accessors(root / "include", symbols, promises), *abi_headers.layouts(root / "include"),
            *schema_lines(build), *schema_keys(build), *query_keys(build), *short_forms(build),
            *json_keys(build), *csv_fields(build), *metrics(build), *flags(build),
            *python_names(root, build)}


def recorded(root: Path) -> set[str]:
    return set((root / "tests/abi/interface.txt").read_text().splitlines())


def write_lines(path: Path, lines: set[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in sorted(lines)))


def record(root: Path, now: set[str]) -> None:
    if broken := sorted(released(root) - now):
        sys.exit("\n  ".join(["abi: these promises would be broken:", *broken]))
    before = recorded(root)
    for line in sorted(before - now):
        print(f"abi: dropped, as no release had it: {line}")
    print(f"abi: {len(now - before)} lines added to tests/abi/interface.txt")
    write_lines(root / "tests/abi/interface.txt", now)


def release(root: Path) -> None:
    """Make a promise of every recorded line, and keep the headers, which have the types."""
    version = abi_versions.dotted(abi_versions.next_release(released(root)))
    if f"version: '{version}." not in (root / "meson.build").read_text():
        sys.exit(f"abi: the next release is {version}: set the version in meson.build first")
    shutil.copytree(root / "include", root / f"tests/abi/include-{version}")
    lines = recorded(root) | {f"release {version}"}
    for name in "interface.txt", "released.txt":
        write_lines(root / "tests/abi" / name, lines)
    print(f"abi: released {version}")


if __name__ == "__main__":
    checkout = Path(__file__).resolve().parent.parent
    record(checkout, interface(checkout, Path(sys.argv[1])))
    if sys.argv[2:] == ["release"]:
        release(checkout)
