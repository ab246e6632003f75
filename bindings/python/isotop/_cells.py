"""Reading cells. A column is fetched whole, in one foreign call, when it is first asked for."""

from __future__ import annotations

import ctypes
import difflib
import enum
from typing import Any

from ._native import Pointer, lib, text
from ._schema import ColumnInfo, TableInfo, schema

_VALUE_SIZE = 8  # Of a union isotop_value.
_ENDINGS = ("_bytes", "_percent", "_seconds", "_unix", "_id")  # Those that a query may leave off.


class State(str, enum.Enum):
    """Whether a value is known, and if not, why. A state equals its word in JSON."""

    OFF = "off"
    PENDING = "pending"
    KNOWN = "known"
    UNREADABLE = "unreadable"
    UNSUPPORTED = "unsupported"
    NONE = "none"

    def __str__(self) -> str:
        return str(self.value)


STATES = tuple(State)  # In the order of enum isotop_state.
_KNOWN = STATES.index(State.KNOWN)


class Cells:
    """One table of one snapshot. Nothing here refers back, so dropping it frees it at once."""

    def __init__(self, snapshot: Pointer, info: TableInfo) -> None:
        self.snapshot = snapshot
        self.info = info
        self.count: int = lib.isotop_snapshot_row_count(snapshot, info._address)
        self.loaded: dict[str, list[Any]] = {}
        self._states: dict[str, bytes] = {}
        self._indexes: dict[str, dict[object, list[int]]] = {}
        self._names: dict[str, None] | None = None

    def hint(self, name: str) -> str:
        """For a column that the table lacks: its full name, or the tables that have it; or ""."""
        for ending in _ENDINGS:
            if name + ending in self.info.columns:
                return f" (did you mean {name + ending!r}?)"
        tables = [table.name for table in schema.tables.values() if name in table.columns]
        return f" (it is in {', '.join(tables)})" if tables else ""

    def column(self, name: str) -> ColumnInfo:
        if name not in self.info.columns:
            near = difflib.get_close_matches(str(name), self.info.columns, 1, 0.5)
            hint = self.hint(str(name)) or (f" (did you mean {near[0]!r}?)" if near else "")
            raise KeyError(f"'{self.info.name}' has no column {name!r}{hint}; "
                           f"isotop.schema.tables[{self.info.name!r}].columns has them all")
        return self.info.columns[name]

    def names(self) -> dict[str, None]:
        """The columns whose source is on, as an ordered set."""
        if self._names is None:
            self._names = {name: None for name, column in self.info.columns.items()
                           if lib.isotop_snapshot_has(self.snapshot, column._holder)}
        return self._names

    def fetch(self, column: ColumnInfo, first: int, count: int) -> tuple[list[Any], bytes]:
        """A run of values as C has them, and their states."""
        values = (ctypes.c_uint64 * count)()
        states = (ctypes.c_uint8 * count)()
        lib.isotop_snapshot_column(self.snapshot, column._address, first, count, values, states)
        if column.type is str:
            step = _VALUE_SIZE // ctypes.sizeof(ctypes.c_char_p)
            strings = (ctypes.c_char_p * (count * step)).from_buffer(values)
            return strings[::step], bytes(states)
        return memoryview(bytes(values)).cast(column._format).tolist(), bytes(states)

    def read(self, name: str, first: int, count: int) -> tuple[list[Any], bytes]:
        """A run of values as Python has them, and their states. Nothing is kept."""
        column = self.column(name)
        values, states = self.fetch(column, first, count)
        if column.type is str:
            values = list(map(text, values))
        elif column.type is bool:
            values = list(map(bool, values))
        if states.count(_KNOWN) < count:
            values = [value if state == _KNOWN else None for value, state in zip(values, states)]
        return values, states

    def values(self, name: str) -> list[Any]:
        if name not in self.loaded:
            values, self._states[name] = self.read(name, 0, self.count)
            self.loaded[name] = values
        return self.loaded[name]

    def state(self, name: str, index: int) -> State:
        self.values(name)
        return STATES[self._states[name][index]]

    def find(self, name: str, value: object) -> list[int]:
        """The rows in which a column has that value."""
        if name not in self._indexes:
            index: dict[object, list[int]] = {}
            for row, key in enumerate(self.values(name)):
                index.setdefault(key, []).append(row)
            self._indexes[name] = index
        return self._indexes[name].get(value, [])
