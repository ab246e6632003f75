"""A snapshot: a set of tables."""

from __future__ import annotations

import ctypes
import itertools
import json
import operator
from typing import TYPE_CHECKING, Any, Mapping

from . import rows
from ._cells import Cells
from ._native import NO_PROCESS, Pointer, create, lib, text
from ._options import OptionValue
from ._query import Group, groups, new_query
from ._schema import Schema, TableInfo, schema
from ._table import AbsentSourceError, Row, Table, column_property


class AbsentTableError(AbsentSourceError, AttributeError):
    """The table's source is off. An empty table would say that there is nothing to find."""


def _names(array: Any) -> list[str]:
    return [text(name) for name in itertools.takewhile(bool, array)]


class Snapshot(rows.Tables):
    """What one sample found. Immutable, and independent of the collector that took it.

    Each table is an attribute with the name that it has in JSON.
    """

    def __init__(self, pointer: Pointer, _schema: Schema = schema) -> None:
        self._pointer = pointer
        self._schema = _schema
        self._cells: dict[str, Cells] = {}

    @property
    def time_unix(self) -> float:
        """When it was taken, in seconds since 1970."""
        return float(lib.isotop_snapshot_time_unix(self._pointer))

    @property
    def time_ns(self) -> int:
        """When it was taken, on the clock of now_ns()."""
        return int(lib.isotop_snapshot_time_ns(self._pointer))

    @property
    def complete(self) -> bool:
        """Whether every source has reported on all the processes that were first seen."""
        return bool(lib.isotop_snapshot_is_complete(self._pointer))

    @property
    def demo(self) -> bool:
        """Whether it is made up."""
        return bool(lib.isotop_snapshot_is_demo(self._pointer))

    @property
    def sources(self) -> list[str]:
        """The sources that were demanded and read, and the mechanisms that deliver."""
        return _names(lib.isotop_snapshot_sources(self._pointer))

    @property
    def missing(self) -> list[str]:
        """What is on, but cannot be read on this machine or by this user."""
        return _names(lib.isotop_snapshot_missing(self._pointer))

    @property
    def tables(self) -> list[str]:
        """The names of the tables whose source is on."""
        return [name for name, info in self._schema.tables.items()
                if lib.isotop_snapshot_has(self._pointer, info._address)]

    def table(self, name: str) -> Table[Any]:
        """The table of that name."""
        cells = self._cells.get(name) or self._cells.setdefault(name, self._open(name))
        return Table(self, cells, _ROW_CLASSES.get(name, Row), range(cells.count))

    def _open(self, name: str) -> Cells:
        if name not in self._schema.tables:
            raise KeyError(f"unknown table {name!r}; "
                           f"the tables are {', '.join(self._schema.tables)}")
        info = self._schema.tables[name]
        if not lib.isotop_snapshot_has(self._pointer, info._address):
            raise AbsentTableError(f"the table '{name}' is off: demand the source '{info.source}'")
        return Cells(self._pointer, info)

    def process(self, pid: int) -> rows.Process | None:
        """The process with that pid, if the snapshot has one."""
        if not 0 < operator.index(pid) < 2**31:
            return None
        index: int = lib.isotop_snapshot_find_process(self._pointer, pid)
        return None if index == NO_PROCESS else self.processes[index]

    def status_of(self, source: str) -> rows.SourceStatus | None:
        """The row of `source_status` for that source; None if it is off."""
        if source not in self._schema.sources:
            raise KeyError(f"unknown source {source!r}; "
                           f"the sources are {', '.join(self._schema.sources)}")
        return next(iter(self.source_status.where(name=source)), None)

    def _query(self, keywords: Mapping[str, OptionValue]) -> Pointer:
        query = new_query(keywords, self._schema._address)
        needed: int = lib.isotop_query_sources(query)
        for name, source in self._schema.sources.items():
            if needed & source._bit and self.status_of(name) is None:
                raise AbsentSourceError(f"the query needs what is off: demand the source '{name}'")
        return query

    def group_by(self, column: str, table: str = "processes", **query: OptionValue) -> list[Group]:
        """One group for each value of a column, such as "name", "user", "cgroup" or "container".

        The keywords are those of to_json().
        """
        name = self.table(table).name
        return groups(self._pointer, name,
                      self._query({**query, "tables": name, "group_by": column}))

    def to_json(self, **query: OptionValue) -> str:
        """What `isotop-dump --json` prints.

        The keywords narrow it: `tables`, `group_by`, `columns`, `sort`, `top`, `forest`, `where`,
        `name`, `user` and `holding`, as <isotop/query.h> describes them.
        """
        written = create(lib.isotop_snapshot_to_json, self._pointer, self._query(query),
                         free=lib.isotop_text_free)
        return text(ctypes.string_at(written._as_parameter_))

    def to_dict(self, **query: OptionValue) -> dict[str, Any]:
        """The same as plain values, which can be pickled."""
        return dict(json.loads(self.to_json(**query)))

    if not TYPE_CHECKING:
        def __getattr__(self, name: str) -> Any:
            """A recording can have tables that the library does not know."""
            if name.startswith("_") or name not in self._schema.tables:
                raise AttributeError(f"'Snapshot' object has no attribute {name!r}")
            return _table_property(self._schema.tables[name]).fget(self)

    def __repr__(self) -> str:
        return (f"<isotop.Snapshot: {len(self.processes)} {'demo ' if self.demo else ''}processes, "
                f"complete={self.complete}, sources={self.sources}, missing={self.missing}>")


def demo(step: int = 0) -> Snapshot:
    """A made-up machine with every table filled, `step` seconds on. It is the same each time."""
    if not 0 <= step < 2**32:
        raise ValueError(f"step must be from 0 to {2**32 - 1}, not {step!r}")
    return Snapshot(create(lib.isotop_demo_snapshot, step, free=lib.isotop_snapshot_unref))


def _table_property(info: TableInfo) -> property:
    def get(snapshot: Snapshot) -> object:
        table = snapshot.table(info.name)
        if not info.single:
            return table
        if not table:
            raise AbsentTableError(f"only a collector's snapshot has '{info.name}'")
        return table[0]

    return property(get, doc=info.description)


def _row_class(info: TableInfo) -> type[Row]:
    """The typed class only declares its columns, and a newer library may have more than it."""
    row_class = rows.BY_TABLE.get(info.name) or type(info.name, (Row,), {"__slots__": ()})
    for column in info.columns.values():
        setattr(row_class, column.name, column_property(column))
    return row_class


_ROW_CLASSES = {name: _row_class(info) for name, info in schema.tables.items()}
for _info in schema.tables.values():
    setattr(Snapshot, _info.name, _table_property(_info))
