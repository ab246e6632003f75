"""Print what the Python package promises: what it defines itself, and users may call.

What a class inherits from Python differs between versions, so only the base's name is printed.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator

import isotop

# Users are handed these, and do not make them.
HANDED_OUT = {"ColumnInfo", "Extras", "Group", "OptionInfo", "Row", "Schema", "Snapshot",
              "SourceInfo", "State", "Stream", "Table", "TableInfo"}
PROTOCOLS = {"__enter__", "__exit__", "__getitem__", "__iter__", "__len__", "__next__"}


def is_ours(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "isotop"


def defined(kind: type) -> set[str]:
    names = {name for base in filter(is_ours, kind.__mro__)
             for name in (*vars(base), *getattr(base, "__annotations__", ()))}
    return names | set(getattr(kind, "__members__", ()))


def parameters(label: str, call: object) -> Iterator[str]:
    if inspect.isfunction(call):
        for place, parameter in enumerate(inspect.signature(call).parameters.values()):
            where = place if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else "*"
            if parameter.name not in ("self", "cls") and parameter.name[0] != "_":
                yield f"{label} takes {parameter.name} at {where}"


def members(label: str, kind: type, names: set[str]) -> Iterator[str]:
    for name in names:
        if name[0] != "_":
            yield from parameters(f"{label}.{name}", getattr(kind, name, None))
        if name[0] != "_" or name in PROTOCOLS:
            yield f"{label}.{name}"


def class_lines(label: str, kind: type) -> Iterator[str]:
    yield from members(label, kind, defined(kind))
    for ours in filter(is_ours, kind.__mro__):
        yield from (f"{label} is {base.__name__}" for base in ours.__bases__
                    if not is_ours(base) and base.__name__ not in ("object", "Generic"))
    if label not in HANDED_OUT:
        for name in defined(kind) & {"__init__", "__new__"}:
            yield from parameters(f"{label}.{name}", getattr(kind, name))


def promises() -> Iterator[str]:
    for name in (*isotop.__all__, "__version__"):
        thing = getattr(isotop, name)
        yield name
        yield from class_lines(name, thing) if inspect.isclass(thing) else parameters(name, thing)
    yield from members("Schema", isotop.Schema, set(vars(isotop.schema)))
    # A row's attributes are its table's columns, which have lines of their own.
    for name, kind in inspect.getmembers(isotop.rows, inspect.isclass):
        if kind.__module__ == isotop.rows.__name__ and issubclass(kind, isotop.Row):
            yield f"rows.{name}"
            inherited = defined(kind.__mro__[1]) - defined(isotop.Row)
            yield from members(f"rows.{name}", kind, inherited)


if __name__ == "__main__":
    for line in promises():
        print("python", line)
