"""The records of the public interface, in tests/abi/. `./dev abi` adds what is new to them.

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
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

COMMENT = re.compile(r"/\*.*?\*/", re.S)
FUNCTION = re.compile(r"\b(isotop_\w+)\([^;{]*\);")
STRUCT = re.compile(r"^(struct|union) (isotop_\w+) \{(.*?)^\};", re.S | re.M)
OPAQUE = re.compile(r"^struct (isotop_\w+);", re.M)
MEMBER = re.compile(r"\(\*(\w+)\)\(.*|(\w+)(?:\[\d+\])?$", re.S)
CONSTANT = re.compile(r"^\t(ISOTOP_\w+) =|^#define (ISOTOP_\w+) +[(\dS]", re.M)
ACCESSOR = re.compile(r"^const struct (isotop_\w+) \*\s*(isotop_\w+)\(", re.M)

# Every line that the record has held since it first held this one is a promise.
FIRST_RELEASE = "release 1.0"


def output(*command: object, env: dict[str, str] | None = None) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, check=True,
                          encoding="utf-8", env=env).stdout


def headers(include: Path) -> str:
    return "".join(path.read_text() for path in sorted(include.glob("isotop/*.h")))


def library(build: Path) -> Path:
    return build / "lib/libisotop.so.1"


def declared(include: Path) -> set[str]:
    return set(FUNCTION.findall(COMMENT.sub("", headers(include))))


def undocumented(include: Path) -> set[str]:
    """The functions, types and macros whose declaration has no doc comment just above it."""
    text = re.sub(r"/\*[^*].*?\*/\n?", "", headers(include), flags=re.S)
    text = COMMENT.sub("DOC", text.replace("/**<", "/*")).replace("\\\n", " ")
    bare = set()
    for match in re.finditer(r"^(?:(?:struct|union|enum) (isotop_\w+) \{|#define (ISOTOP_\w+)[ (]|"
                             r"[a-z][\w *\n]*?\(?\*?\b(isotop_\w+)\)?\()", text, re.M):
        name = match[1] or match[2] or match[3]
        if not text[:match.start()].endswith("DOC\n") and not name.endswith("_DECLS"):
            bare.add(name)
    # An opaque type has no definition, so one of its declarations carries the comment.
    opaque = set(OPAQUE.findall(text)) - {name for _, name, _ in STRUCT.findall(text)}
    return bare | {name for name in opaque if f"DOC\nstruct {name};" not in text}


def scripted(version_script: Path) -> dict[str, str]:
    """Each symbol of the version script, with its newest version."""
    nodes = re.findall(r"(ISOTOP_[\d.]+) \{(.*?)\}", version_script.read_text(), re.S)
    return {name: version for version, body in nodes for name in re.findall(r"isotop_[\w*]+", body)}


def exported(build: Path) -> list[str]:
    """As name@@version, or name@version for one that a newer has superseded."""
    rows = output("nm", "-D", "--defined-only", library(build)).splitlines()
    return [name for _, kind, name in map(str.split, rows) if kind != "A"]


def members(body: str) -> list[str]:
    matches = filter(None, (MEMBER.search(part.strip()) for part in body.split(";")))
    return [name for match in matches if (name := match[1] or match[2]) != "reserved"]


def is_row(body: str) -> bool:
    return body.lstrip().startswith("struct isotop_reading reading;")


def accessors(include: Path, symbols: list[str], record: set[str]) -> list[str]:
    """How much of its row each version of an accessor vouches for.

    The newest has the row of these headers, and one that is superseded keeps its recorded line. So
    a row that grows without a new version loses a line.
    """
    text = COMMENT.sub("", headers(include))
    rows = {name: members(body) for _, name, body in STRUCT.findall(text) if is_row(body)}
    newest = dict(symbol.split("@@") for symbol in symbols if "@@" in symbol)
    return ([f"accessor {name}@{newest.get(name)} gives {len(rows[row])} members of {row}"
             for row, name in ACCESSOR.findall(text) if row in rows]
            + [line for line in record
               if line.startswith("accessor ") and line.split()[1] in symbols])


def layouts(include: Path) -> list[str]:
    """What the compiler makes of every member and constant."""
    text = COMMENT.sub("", headers(include))
    lines = []
    for kind, name, body in STRUCT.findall(text):
        for member in members(body):
            lines.append(f'printf("member {name}.{member} at %zu size %zu\\n", '
                         f"offsetof({kind} {name}, {member}), "
                         f"sizeof((({kind} {name} *)0)->{member}));")
        # A host allocates these, so they cannot grow.
        if not is_row(body):
            lines.append(f'printf("size {name} %zu\\n", sizeof({kind} {name}));')
    for name in (enumerator or macro for enumerator, macro in CONSTANT.findall(text)):
        lines.append(f'printf("constant {name} %#llx\\n", (unsigned long long){name});')
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "layouts")
        source = program.with_suffix(".c")
        source.write_text("#include <stdio.h>\n#include <isotop/isotop.h>\nint main(void) {\n"
                          + "\n".join(lines) + "\n}\n")
        output("cc", "-I", include, "-o", program, source)
        return output(program).splitlines()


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
    # Nothing in the demo is partial. The command's own row is, as its command line is cut.
    [cut] = dump("--name isotop-dump --without all --demand commands --set commands.max_bytes=64 "
                 "--sample-ms 60")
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
    """One line for each promise."""
    symbols = exported(build)
    return {FIRST_RELEASE, *(f"symbol {name.replace('@@', '@')}" for name in symbols),
            *accessors(root / "include", symbols, recorded(root)), *layouts(root / "include"),
            *schema_lines(build), *schema_keys(build), *query_keys(build), *short_forms(build),
            *json_keys(build), *csv_fields(build), *metrics(build), *flags(build),
            *python_names(root, build)}


def recorded(root: Path) -> set[str]:
    path = root / "tests/abi/interface.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


def dump_types(root: Path, build: Path) -> str:
    """What abidiff compares: the exported functions, and the public types that they reach."""
    return output("abidw", "--headers-dir", root / "include/isotop", "--drop-private-types",
                  "--exported-interfaces-only", "--drop-undefined-syms", "--no-architecture",
                  "--no-corpus-path", "--no-comp-dir-path", "--no-elf-needed", "--short-locs",
                  "--no-parameter-names", "--type-id-style", "hash", library(build))


def main(root: Path, build: Path) -> int:
    now = interface(root, build)
    broken = sorted(recorded(root) - now)
    if broken:
        print("abi: these promises would be broken:", *broken, sep="\n  ", file=sys.stderr)
        if any(line.startswith("accessor ") for line in broken):
            print("abi: a row that grows needs a new version of each accessor; see docs/abi.md",
                  file=sys.stderr)
        return 1
    print(f"abi: {len(now - recorded(root))} lines added to tests/abi/interface.txt")
    (root / "tests/abi/interface.txt").write_text("".join(f"{line}\n" for line in sorted(now)))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(__file__).resolve().parent.parent, Path(sys.argv[1])))
