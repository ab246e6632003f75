"""Sample Linux processes, their sockets, files, threads and cgroups, through libisotop.

    import isotop

    for process in isotop.snapshot().processes.top("cpu_percent", 5):
        print(process.pid, process.name, process.cpu_percent)

A value that is not known is None, never zero, and `row.state_of(column)` says why.
"""

from . import _native, rows
from ._background import Background, Extras, Identity, merge, now_ns
from ._cells import State
from ._collector import Collector, snapshot
from ._options import OptionError
from ._query import Group
from ._recorder import Recorder
from ._recording import Gap, RecordedTable, Recording, RecordingInfo, TimeError
from ._schema import ColumnInfo, OptionInfo, Schema, SourceInfo, TableInfo, schema
from ._snapshot import AbsentTableError, Snapshot, demo
from ._streams import LossWarning, Stream, journal, life_events
from ._table import AbsentSourceError, Row, Table

__version__ = _native.text(_native.lib.isotop_version())

__all__ = [
    "AbsentSourceError", "AbsentTableError", "Background", "Collector", "ColumnInfo", "Extras",
    "Gap", "Group", "Identity", "LossWarning", "OptionError", "OptionInfo", "RecordedTable",
    "Recorder", "Recording", "RecordingInfo", "Row", "Schema", "Snapshot", "SourceInfo", "State",
    "Stream", "Table", "TableInfo", "TimeError", "demo", "journal", "life_events", "merge",
    "now_ns", "rows", "schema", "snapshot",
]
