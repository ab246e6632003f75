"""The records of the public interface, in abi/. `./dev abi` adds what is new to them.

Each function takes the checkout and the build that it looks at, so that the tests can also show it
a broken copy.
"""

from __future__ import annotations

import ctypes
import errno
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

COMMENT = re.compile(r"/\*.*?\*/", re.S)
FUNCTION = re.compile(r"\b(isotop_\w+)\([^;{]*\);")
STRUCT = re.compile(r"^(struct|union) (isotop_\w+) \{(.*?)^\};", re.S | re.M)
OPAQUE = re.compile(r"^struct (isotop_\w+);", re.M)
MEMBER = re.compile(r"\(\*(\w+)\)\(.*|(\w+)(?:\[\d+\])?$", re.S)
CONSTANT = re.compile(r"^\t(ISOTOP_\w+) =|^#define (ISOTOP_\w+) +[(\dS]", re.M)

PYTHON_NAMES = """
import inspect, isotop
for name in isotop.__all__:
    print("python", name)
    thing = getattr(isotop, name)
    inside = vars(thing).get("__annotations__", {}) if inspect.isclass(thing) else {}
    members = dir(thing) if inspect.isclass(thing) else []
    for member in members:
        if member[0] != "_" and member not in inside:
            print("python", f"{name}.{member}")
    calls = [(name, thing)] + [(f"{name}.{member}", getattr(thing, member)) for member in members]
    for label, call in calls:
        if "._" not in label.replace(".__init__", "") and inspect.isfunction(call):
            for place, parameter in enumerate(inspect.signature(call).parameters.values()):
                where = place if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else "*"
                if parameter.name not in ("self", "cls"):
                    print("python", label, "takes", parameter.name, "at", where)
"""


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


def layouts(include: Path) -> list[str]:
    """What the compiler makes of every member and constant."""
    text = COMMENT.sub("", headers(include))
    lines = []
    for kind, name, body in STRUCT.findall(text):
        for match in filter(None, (MEMBER.search(part.strip()) for part in body.split(";"))):
            member = match[1] or match[2]
            if member != "reserved":
                lines.append(f'printf("member {name}.{member} at %zu size %zu\\n", '
                             f"offsetof({kind} {name}, {member}), "
                             f"sizeof((({kind} {name} *)0)->{member}));")
        # A host allocates these, so they cannot grow.
        if not body.lstrip().startswith("struct isotop_reading reading;"):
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


def schema_lines(build: Path) -> list[str]:
    schema = json.loads(output(build / "cli/isotop-dump", "--list-columns", "--json"))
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


def query_keys(build: Path) -> list[str]:
    """The answer to an unknown key lists the real ones. They are the words of it that are taken."""
    isotop = ctypes.CDLL(str(library(build)))
    isotop.isotop_options_schema.restype = ctypes.c_void_p
    isotop.isotop_query_error.restype = ctypes.c_char_p
    options, query = ctypes.c_void_p(), ctypes.c_void_p()
    if isotop.isotop_options_new(ctypes.byref(options)) or isotop.isotop_query_new(
            ctypes.c_void_p(isotop.isotop_options_schema(options)), ctypes.byref(query)):
        raise MemoryError
    isotop.isotop_query_set(query, b"?", b"")
    keys = [word for word in re.findall(rb"\w+", isotop.isotop_query_error(query))
            if isotop.isotop_query_set(query, word, b"") != -errno.ENOENT]
    isotop.isotop_query_free(query)
    isotop.isotop_options_free(options)
    return [f"query {key.decode()}" for key in keys]


def json_keys(build: Path) -> list[str]:
    """Those that are not columns, as the command really writes them."""
    def dump(flags: str) -> list[Any]:
        text = output(build / "cli/isotop-dump", "--json", *flags.split())
        return [json.loads(line) for line in text.splitlines()]

    columns = {table["name"]: {column["name"] for column in table["columns"]}
               for table in dump("--list-columns")[0]["tables"]}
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


def command_line(build: Path) -> list[str]:
    dump = build / "cli/isotop-dump"
    flags = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", output(dump, "--help"), re.M)
    metrics = "".join(output(dump, "--demo", "--prometheus", *more.split())
                      for more in ("", "--group-by user", "--tables processes,cpus,gpus"))
    series = re.findall(r"^(isotop_\w+)(\{.*\})? ", metrics, re.M)
    return ([f"flag {flag}" for pair in flags for flag in pair if flag]
            + [" ".join(["metric", name, *re.findall(r'[{,](\w+)="', labels)])
               for name, labels in series])


def interface(root: Path, build: Path) -> set[str]:
    """One line for each promise."""
    environment = {**os.environ, "PYTHONPATH": str(root / "bindings/python"),
                   "ISOTOP_LIBRARY": str(library(build))}
    return {*(f"symbol {name.replace('@@', '@')}" for name in exported(build)),
            *layouts(root / "include"), *schema_lines(build), *command_line(build),
            *query_keys(build), *json_keys(build),
            *output(sys.executable, "-c", PYTHON_NAMES, env=environment).splitlines()}


def recorded(root: Path) -> set[str]:
    path = root / "abi/interface.txt"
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
        return 1
    print(f"abi: {len(now - recorded(root))} lines added to abi/interface.txt")
    (root / "abi/interface.txt").write_text("".join(f"{line}\n" for line in sorted(now)))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(__file__).resolve().parent.parent, Path(sys.argv[1])))
