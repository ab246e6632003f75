#!/usr/bin/env python3
"""The process whose resident memory grew most over a recording."""

import argparse
import sys

import isotop

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")

first: dict[tuple[int, int], int] = {}
grown: dict[tuple[int, int], tuple[int, int, object]] = {}
try:
    for snapshot in isotop.Recording(parser.parse_args().folder):
        for process in snapshot.processes:
            identity = process.pid, process.start_ticks  # A pid alone can be reused.
            if process.rss_bytes is not None and process.state != "Z":
                growth = process.rss_bytes - first.setdefault(identity, process.rss_bytes)
                grown[identity] = growth, process.pid, process.name
except OSError as error:
    sys.exit(error.strerror)

growth, pid, name = max(grown.values(), key=lambda entry: entry[0], default=(0, 0, ""))
print(f"{pid} grew by {growth / 2**20:.1f} MiB: {name!r}" if growth > 0 else "no process grew")
