"""Writes docs/columns.md from the schema: column_reference.py PATH-OF-ISOTOP-DUMP."""

import json
import subprocess
import sys

INTRODUCTION = """\
# Columns and options

Generated from the schema by `tests/cli/column_reference.py`. `isotop-dump --list-columns` and
`--list-options` print the same.

A column has this name in JSON, CSV, Python and its C struct. *State* is the key under which a row's
`states` says why the value is null. A column with no *source* is read by every sample. A *counter*
only grows; counters and *amounts* add up in groups.
"""


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n"
                   for line in lines)


def code(text):
    return f"`{text}`" if text else ""


def column_row(column):
    kind = ", counter" if column["counter"] else ", amount" if column["adds_up"] else ""
    return [code(column["name"]), column["type"] + kind, column["unit"], code(column["source"]),
            code(column["state"]), column["description"]]


def option_row(option):
    limits = f"{option['minimum']} to {option['maximum']}" if "minimum" in option else "text"
    return [code(option["name"]), code(option["default"]), limits, option["description"]]


def reference(program):
    schema = json.loads(subprocess.check_output([program, "--list-columns", "--json"]))
    sections = [INTRODUCTION, "## Sources\n", table(["source", "read", "delivers"], [
        [code(source["name"]), "by default" if source["on_by_default"] else "on demand",
         source["description"]] for source in schema["sources"]])]
    sections += ["## Options\n", table(["key", "default", "takes", "meaning"],
                                       map(option_row, schema["options"])), "## Tables\n"]
    for each in schema["tables"]:
        sections += [f"### `{each['name']}`\n", f"{each['description']}.\n",
                     table(["column", "type", "unit", "source", "state", "meaning"],
                           map(column_row, each["columns"]))]
    return "\n".join(sections)


if __name__ == "__main__":
    sys.stdout.write(reference(sys.argv[1]))
