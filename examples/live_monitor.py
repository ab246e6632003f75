#!/usr/bin/env python3
"""A live monitor. Each view declares its sources, so changing the view changes the demand.

Keys: 1 to 4 or Tab for a view, q to quit.
"""

from __future__ import annotations

import contextlib
import curses
import os
import sys
from typing import Iterator, NamedTuple

import isotop


class View(NamedTuple):
    title: str
    sources: set[str]
    table: str
    columns: str
    sort: str


VIEWS = [
    View("CPU", {"commands"}, "processes", "pid cpu_percent rss_bytes user command", "cpu_percent"),
    View("Memory", {"oom"}, "processes", "pid rss_bytes oom_score oom_rank name", "rss_bytes"),
    View("Threads", {"threads"}, "threads", "pid tid cpu_percent state name", "cpu_percent"),
    View("Sockets", {"sockets"}, "sockets", "pid protocol local_port state process_name",
         "local_port"),
]


def cell(row: isotop.Row, column: str) -> str:
    value = row[column]
    if value is None:
        return f"({row.state_of(column)})"
    if column.endswith("_bytes"):
        return f"{value / 2**20:.1f} MiB"
    if isinstance(value, float):
        return f"{value:.1f}"
    return "".join(letter if letter.isprintable() else "?" for letter in str(value))


def lines(snapshot: isotop.Snapshot, shown: View) -> Iterator[str]:
    yield "".join(f"[{number} {view.title}]" if view is shown else f" {number} {view.title} "
                  for number, view in enumerate(VIEWS, 1)) + " q Quit"
    reading = " ".join(f"{status.name} ({status.state})" for status in snapshot.source_status)
    yield f"{len(snapshot.processes)} processes; reading {reading}"
    yield snapshot.sampler.status
    yield " ".join(f"{column:13}" for column in shown.columns.split())
    for row in snapshot.table(shown.table).top(shown.sort):
        yield " ".join(f"{cell(row, column):13}" for column in shown.columns.split())


def monitor(screen: curses.window) -> None:
    view, key = 0, 0
    screen.timeout(500)
    with isotop.Collector(VIEWS[view].sources, without="all") as collector:
        while key != ord("q"):
            height, width = screen.getmaxyx()
            screen.erase()
            for number, line in zip(range(height), lines(collector.sample(), VIEWS[view])):
                screen.insnstr(number, 0, line, width)
            key = screen.getch()
            if key == ord("\t") or 0 <= key - ord("1") < len(VIEWS):
                view = (view + 1) % len(VIEWS) if key == ord("\t") else key - ord("1")
                collector.set_demand(VIEWS[view].sources)


if not (os.isatty(0) and os.isatty(1)):
    print("live_monitor.py needs a terminal", file=sys.stderr)
    sys.exit(2)
with contextlib.suppress(KeyboardInterrupt):
    curses.wrapper(monitor)
