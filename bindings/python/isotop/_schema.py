"""The library's description of its own sources, tables, columns and options."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping

from . import _native
from ._native import lib, listed, text

# From <isotop/schema.h> and <isotop/source.h>. A type has its struct format in a cell.
TYPES: dict[int, tuple[type, str]] = {
    1: (bool, "Q"), 2: (int, "q"), 3: (int, "Q"), 4: (int, "q"), 5: (int, "Q"), 6: (float, "d"),
    7: (str, "P"),
}
_COUNTER = 1 << 0
_DERIVED = 1 << 5
_TABLE_SINGLE = 1 << 0
_ON_BY_DEFAULT = 1 << 0


@dataclass(frozen=True)
class ColumnInfo:
    """A column. `source` is None for what every sample reads itself."""

    name: str
    type: type
    unit: str
    description: str
    source: str | None
    counter: bool
    optional: bool
    """Whether it can be unknown in a row that exists."""
    _address: int = field(repr=False)
    _holder: int = field(repr=False)
    _format: str = field(repr=False)


@dataclass(frozen=True)
class TableInfo:
    """A table. If it is `single`, a snapshot has its one row in place of the table."""

    name: str
    description: str
    source: str | None
    single: bool
    columns: Mapping[str, ColumnInfo] = field(repr=False)
    _address: int = field(repr=False)


@dataclass(frozen=True)
class SourceInfo:
    """A source that can be demanded or switched off."""

    name: str
    description: str
    on_by_default: bool
    _bit: int = field(repr=False)


@dataclass(frozen=True)
class OptionInfo:
    """An option of a collector or a background."""

    name: str
    default: str
    description: str


def _source_name(table: int) -> str | None:
    address = lib.isotop_table_source(table)
    return text(_native.Source.from_address(address).name) if address else None


def _column(table: int, address: int) -> ColumnInfo:
    column = _native.Column.from_address(address)
    kind, code = TYPES[column.type]
    optional = column.holder != table or column.state_offset or column.flags & _DERIVED
    return ColumnInfo(text(column.name), kind, text(column.unit), text(column.description),
                      _source_name(column.holder), bool(column.flags & _COUNTER), bool(optional),
                      address, column.holder, code)


def _table(address: int) -> TableInfo:
    table = _native.Table.from_address(address)
    columns = (_column(address, column) for column in listed(lib.isotop_table_column, address))
    return TableInfo(text(table.name), text(table.description), _source_name(address),
                     bool(table.flags & _TABLE_SINGLE),
                     {column.name: column for column in columns}, address)


def _source(address: int) -> SourceInfo:
    source = _native.Source.from_address(address)
    return SourceInfo(text(source.name), text(source.description),
                      bool(source.flags & _ON_BY_DEFAULT), source.bit)


def _option(address: int) -> OptionInfo:
    option = _native.Option.from_address(address)
    return OptionInfo(text(option.name), text(option.default_value), text(option.description))


class Schema:
    """The tables, sources and options of the library that is loaded, by name."""

    def __init__(self, _address: int | None = None) -> None:
        if _address is None:
            self._owner = _native.create(lib.isotop_options_new, free=lib.isotop_options_free)
        else:  # That of a replayed snapshot, which a query keeps alive.
            self._owner = _native.create(lib.isotop_query_new, _address, free=lib.isotop_query_free)
        address = self._address = _address or lib.isotop_options_schema(self._owner)
        tables = map(_table, listed(lib.isotop_schema_table, address))
        sources = map(_source, listed(lib.isotop_schema_source, address))
        options = map(_option, listed(lib.isotop_schema_option, address))
        self.tables: Mapping[str, TableInfo] = {table.name: table for table in tables}
        self.sources: Mapping[str, SourceInfo] = {source.name: source for source in sources}
        self.options: Mapping[str, OptionInfo] = {option.name: option for option in options}

    def __repr__(self) -> str:
        return f"<isotop.Schema: {', '.join(self.tables)}>"


schema = Schema()
