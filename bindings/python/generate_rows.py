#!/usr/bin/env python3
"""Print isotop/rows.py, the typed row classes, for the library that ISOTOP_LIBRARY names.

With --write, replace that file.
"""

from __future__ import annotations

import argparse
import pathlib
import textwrap
from typing import Iterator

import isotop

HEADER = '''\
"""The columns of each table, for editors and type checkers.

Written by generate_rows.py from the library's schema. Do not edit.
"""

from __future__ import annotations

from ._table import ProcessRow, Row, Table
'''


def class_name(table: str) -> str:
    if table.endswith("sses"):
        table = table[:-2]
    elif not table.endswith("status"):
        table = table.removesuffix("s")
    return table.title().replace("_", "")


def docstring(description: str) -> str:
    sentence = description.replace("\\", "\\\\").replace('"', "'").rstrip(".")
    return textwrap.fill(f'"""{sentence}."""', 100, initial_indent=" " * 4,
                         subsequent_indent=" " * 4)


def row_class(table: isotop.TableInfo) -> Iterator[str]:
    base = "ProcessRow" if table.name == "processes" else "Row"
    yield f"\nclass {class_name(table.name)}({base}):"
    yield docstring(table.description)
    yield "\n    __slots__ = ()\n"
    for column in table.columns.values():
        source = f" (source `{column.source}`)" if column.source != table.source else ""
        yield f"    {column.name}: {column.type.__name__}{' | None' if column.optional else ''}"
        yield docstring(column.description + source)
    yield ""


def lines() -> Iterator[str]:
    tables = isotop.schema.tables.values()
    yield HEADER
    for table in tables:
        yield from row_class(table)
    yield "\nclass Tables:"
    yield docstring("The tables of a snapshot") + "\n"
    for table in tables:
        row = class_name(table.name)
        yield f"    {table.name}: {row if table.single else f'Table[{row}]'}"
    yield "\n\nBY_TABLE: dict[str, type[Row]] = {"
    for table in tables:
        yield f'    "{table.name}": {class_name(table.name)},'
    yield "}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    module = "\n".join(lines())
    if parser.parse_args().write:
        (pathlib.Path(__file__).parent / "isotop" / "rows.py").write_text(module, encoding="utf-8")
    else:
        print(module, end="")


if __name__ == "__main__":
    main()
