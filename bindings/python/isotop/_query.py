"""The library's queries, and the groups that they make."""

from __future__ import annotations

import ctypes
import itertools
import struct
from typing import Any, Iterator, Mapping

from . import _native
from ._cells import STATES, State
from ._native import Pointer, create, lib, text
from ._options import OptionValue, check_setting, encode
from ._schema import TYPES, schema


def new_query(keywords: Mapping[str, OptionValue],
              schema_address: int = schema._address) -> Pointer:
    """The keywords are those of isotop_query_set(), and `where` and `holding` can be lists."""
    query = create(lib.isotop_query_new, schema_address, free=lib.isotop_query_free)
    for key in sorted(keywords, key=lambda key: (key != "tables", key != "group_by")):
        value = keywords[key]
        repeats = key in ("where", "holding")
        for item in value if repeats and isinstance(value, (list, tuple)) else [value]:
            if item is not None:
                result = lib.isotop_query_set(query, key.encode(), encode(key, item))
                check_setting(result, lib.isotop_query_error(query))
    return query


class Group(Mapping[str, Any]):
    """The rows that share a value: that value, `members`, and a total for each column that adds up.

    As in a row, they are attributes and keys, and None where not known.
    """

    def __init__(self, selection: Pointer, columns: Mapping[str, tuple[int, int]],
                 row: int) -> None:
        self._selection = selection
        self._columns = columns
        self._row = row

    def _cell(self, column: str) -> tuple[Any, State]:
        number, type_code = self._columns[column]
        kind, layout = TYPES[type_code]
        cell = ctypes.c_uint64()
        state = STATES[lib.isotop_selection_value(self._selection, self._row, number,
                                                  ctypes.byref(cell))]
        if state is not State.KNOWN:
            return None, state
        value = struct.unpack_from(layout, bytes(cell))[0]
        return text(ctypes.string_at(value)) if kind is str else kind(value), state

    def state_of(self, column: str) -> State:
        """Whether that value is known, and if not, why. A total is known if one member's is."""
        return self._cell(column)[1]

    def unknown_members(self, column: str) -> int:
        """How many members that total lacks, in whole or in part. If any, it is a lower bound."""
        number = self._columns[column][0]
        return int(lib.isotop_selection_unknown_members(self._selection, self._row, number))

    def to_dict(self) -> dict[str, Any]:
        """The columns, as plain values."""
        return dict(self)

    def __getitem__(self, column: str) -> Any:
        return self._cell(column)[0]

    def __getattr__(self, column: str) -> Any:
        if column.startswith("_") or column not in self._columns:
            raise AttributeError(f"the group has no column {column!r}")
        return self[column]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        cells = [f"{name}={self[name]!r}" for name in itertools.islice(self, 4)]
        return f"Group({', '.join(cells + ['...'] * (len(self) > len(cells)))})"


def groups(snapshot: Pointer, table: str, query: Pointer) -> list[Group]:
    selection = create(lib.isotop_snapshot_select, snapshot, query, table.encode(),
                       free=lib.isotop_selection_free)
    listed = map(_native.Column.from_address,
                 _native.listed(lib.isotop_selection_column, selection))
    columns = {text(column.name): (number, column.type) for number, column in enumerate(listed)}
    return [Group(selection, columns, row)
            for row in range(lib.isotop_selection_row_count(selection))]


def matching_rows(snapshot: Pointer, table: str, query: Pointer) -> set[int]:
    """The indexes of the rows that the query lets through."""
    selection = create(lib.isotop_snapshot_select, snapshot, query, table.encode(),
                       free=lib.isotop_selection_free)
    return {lib.isotop_selection_row_index(selection, row)
            for row in range(lib.isotop_selection_row_count(selection))}
