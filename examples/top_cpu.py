#!/usr/bin/env python3
"""The ten processes that use the most CPU, measured over one second."""

import isotop

for process in isotop.snapshot(without="all").processes.top("cpu_percent", 10):
    if process.cpu_percent is not None:
        # A process chooses its own name, so it can hold a terminal's escape codes: hence !r.
        print(f"{process.pid:7} {process.cpu_percent:6.1f}% {process.name!r}")
