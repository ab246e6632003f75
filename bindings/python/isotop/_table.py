"""Tables and rows: views that keep their snapshot alive."""

from __future__ import annotations

import ctypes
import itertools
from typing import TYPE_CHECKING, Any, Iterator, Mapping, Sequence, TypeVar, overload

from . import _arrow
from ._cells import STATES, Cells, State
from ._native import NO_PROCESS, check, lib
from ._query import matching_rows
from ._schema import ColumnInfo

if TYPE_CHECKING:
    from ._snapshot import Snapshot
    from .rows import Process

_Row = TypeVar("_Row", bound="Row")
_Process = TypeVar("_Process", bound="ProcessRow")

_REPR_COLUMNS = 8


class AbsentSourceError(LookupError):
    """What was asked for needs a source that is off, so any answer would be made up."""


class Row(Mapping[str, Any]):
    """A row. Its columns are attributes, which are None where the value is not known.

    It is also a read-only mapping of the columns whose source is on.
    """

    __slots__ = ("_table", "_loaded", "_index")

    def __init__(self, table: Table[Any], index: int) -> None:
        self._table = table
        self._loaded = table._cells.loaded
        self._index = index

    def state_of(self, column: str) -> State:
        """Whether that value is known, and if not, why."""
        return self._table._cells.state(column, self._index)

    def _reading(self, column: str) -> Any:
        cells = self._table._cells
        holder = cells.column(column)._holder
        return lib.isotop_snapshot_row(cells.snapshot, holder, self._index).contents

    def is_partial(self, column: str) -> bool:
        """Whether a budget or a limit left something out when that value was read."""
        return bool(self._reading(column).partial)

    def age_of(self, column: str) -> float | None:
        """Seconds from the reading of that value to the snapshot; None if it was never read."""
        time_ns: int = self._reading(column).time_ns
        return max(self._table._snapshot.time_ns - time_ns, 0) / 1e9 if time_ns else None

    def bytes_of(self, column: str) -> bytes | None:
        """A text column as the kernel gave it. Its attribute has U+FFFD for what is not UTF-8."""
        cells = self._table._cells
        if cells.column(column).type is not str:
            raise TypeError(f"the column {column!r} does not hold text")
        if self.state_of(column) is not State.KNOWN:
            return None
        return bytes(cells.fetch(cells.column(column), self._index, 1)[0][0])

    def owner(self) -> Process | None:
        """The process that the row is about, if there is one and the snapshot has it."""
        cells = self._table._cells
        index: int = lib.isotop_snapshot_row_process(cells.snapshot, cells.info._address,
                                                     self._index)
        return None if index == NO_PROCESS else self._table._snapshot.processes[index]

    def to_dict(self) -> dict[str, Any]:
        """The columns whose source is on, as plain values."""
        return dict(self)

    def __getitem__(self, column: str) -> Any:
        if column not in self._table._cells.names():
            raise KeyError(column)
        return self._table._cells.values(column)[self._index]

    if not TYPE_CHECKING:
        def __getattr__(self, column: str) -> Any:
            """A recording can have columns that the library does not know."""
            if column.startswith("_") or column not in self._table._cells.info.columns:
                hint = "" if column.startswith("_") else self._table._cells.hint(column)
                raise AttributeError(
                    f"{type(self).__name__!r} object has no attribute {column!r}{hint}")
            return self._table._cells.values(column)[self._index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table._cells.names())

    def __len__(self) -> int:
        return len(self._table._cells.names())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Row):
            return super().__eq__(other)
        return self._table._cells is other._table._cells and self._index == other._index

    def __hash__(self) -> int:
        return hash((id(self._table._cells), self._index))

    def _shown(self) -> list[str]:
        names = (name for name in self if not name.endswith("start_ticks"))
        return list(itertools.islice(names, _REPR_COLUMNS))

    def _describe(self, column: str) -> str:
        (value,), (state,) = self._table._cells.read(column, self._index, 1)
        return f"{column}=<{STATES[state]}>" if value is None else f"{column}={value!r}"

    def __repr__(self) -> str:
        cells = list(map(self._describe, self._shown()))
        more = ["..."] if len(cells) < len(self) else []
        return f"{type(self).__name__}({', '.join(cells + more)})"


class ProcessRow(Row):
    """A row of `processes`, which knows its relatives in the same snapshot."""

    __slots__ = ()

    def _find(self: _Process, column: str, value: int) -> Iterator[_Process]:
        return map(self._table._row, self._table._cells.find(column, value))

    def _is_parent_of(self, child: ProcessRow) -> bool:
        # One that started later has only been given the pid that the parent had.
        return bool(self["start_ticks"] <= child["start_ticks"] and self != child)

    def parent(self: _Process) -> _Process | None:
        """Its parent, if the snapshot has it."""
        candidates = self._find("pid", self["ppid"])
        return next((row for row in candidates if row._is_parent_of(self)), None)

    def children(self: _Process, recursive: bool = False) -> list[_Process]:
        """Its children; if `recursive`, all its descendants, each after its parent."""
        found = [row for row in self._find("ppid", self["pid"]) if self._is_parent_of(row)]
        seen = {self, *found}
        for row in found if recursive else ():
            fresh = [child for child in row.children() if child not in seen]
            seen.update(fresh)
            found += fresh
        return found

    def _shown(self) -> list[str]:
        return ["pid", "name", "state", "cpu_percent", "rss_bytes"]


def column_property(column: ColumnInfo) -> property:
    name = column.name

    def get(row: Row) -> Any:
        try:
            return row._loaded[name][row._index]
        except KeyError:
            return row._table._cells.values(name)[row._index]

    return property(get, doc=column.description)


class Table(Sequence[_Row]):
    """A table of a snapshot, or some of its rows: a read-only sequence."""

    def __init__(self, snapshot: Snapshot, cells: Cells, row_class: type[_Row],
                 indexes: Sequence[int]) -> None:
        self._snapshot = snapshot
        self._cells = cells
        self._row_class = row_class
        self._indexes = indexes

    def _row(self, index: int) -> _Row:
        return self._row_class(self, index)

    def _select(self, indexes: Sequence[int]) -> Table[_Row]:
        return Table(self._snapshot, self._cells, self._row_class, indexes)

    def _require(self, column: str) -> None:
        source = self._cells.column(column).source
        if column not in self._cells.names():
            raise AbsentSourceError(f"the column '{column}' is off: demand the source '{source}'")

    @property
    def name(self) -> str:
        """Its name in the schema."""
        return self._cells.info.name

    @property
    def columns(self) -> list[str]:
        """The names of the columns whose source is on."""
        return list(self._cells.names())

    def column(self, name: str) -> list[Any]:
        """One value for each row, None where it is not known."""
        values = self._cells.values(name)
        return [values[index] for index in self._indexes]

    def _meeting(self, condition: str) -> set[int]:
        query = self._snapshot._query({"tables": self.name, "where": condition})
        return matching_rows(self._cells.snapshot, self.name, query)

    def where(self, /, *conditions: str, **wanted: object) -> Table[_Row]:
        """The rows that meet all conditions: `processes.where("rss>1G", command="*worker*")`.

        A condition is one of the library's, as in to_dict(where=...), and `column="text"` is short
        for "column=text". A row's own value finds only its equals, and None the rows with none.
        """
        indexes = self._indexes
        for name, value in wanted.items():
            self._require(name)
            holds_text = self._cells.column(name).type is str
            if isinstance(value, str) and ("*" in value or not holds_text):
                found = set(self._cells.find(name, value)) or self._meeting(f"{name}=={value}")
                indexes = [index for index in indexes if index in found]
            # Equality needs no query, and an index keeps a loop over `where(pid=...)` linear.
            elif indexes == range(self._cells.count):
                indexes = self._cells.find(name, value)
            else:
                values = self._cells.values(name)
                indexes = [index for index in indexes if values[index] == value]
        for found in map(self._meeting, conditions):
            indexes = [index for index in indexes if index in found]
        return self._select(indexes)

    def top(self, column: str, count: int | None = None) -> Table[_Row]:
        """The rows by that column, largest first and unknown last; at most `count` of them."""
        if count is not None and count < 0:
            raise ValueError(f"count must be zero or more, not {count!r}")
        self._require(column)
        values = self._cells.values(column)
        known = [index for index in self._indexes if values[index] is not None]
        unknown = [index for index in self._indexes if values[index] is None]
        known.sort(key=values.__getitem__, reverse=True)
        return self._select((known + unknown)[:count])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows, for pyarrow, polars or DuckDB. Unknown is null."""
        rows = (ctypes.c_size_t * (len(self) + 1))(*self._indexes)
        return _arrow.capsule(lambda out: check(lib.isotop_snapshot_to_arrow(
            self._cells.snapshot, None, self.name.encode(), rows, len(self), out)))

    @overload
    def __getitem__(self, index: int) -> _Row: ...

    @overload
    def __getitem__(self, index: slice) -> Table[_Row]: ...

    def __getitem__(self, index: int | slice) -> _Row | Table[_Row]:
        if isinstance(index, slice):
            return self._select(self._indexes[index])
        try:
            return self._row(self._indexes[index])
        except IndexError:
            raise IndexError(f"no row {index} among {len(self)} of '{self.name}'") from None

    def __iter__(self) -> Iterator[_Row]:
        return map(self._row_class, itertools.repeat(self), self._indexes)

    def __len__(self) -> int:
        return len(self._indexes)

    def __repr__(self) -> str:
        return f"<isotop.Table '{self.name}': {len(self)} rows, {len(self.columns)} columns>"
