#!/usr/bin/env python3
"""measure_command.py COMMAND...: the CPU time and peak memory of a command's whole process tree.

Both are lower bounds: a peak can fall between two samples, and an orphan that exits takes its CPU
time with it.
"""

import os
import subprocess
import sys
import time

import isotop

if len(sys.argv) < 2:
    print("usage: measure_command.py COMMAND...", file=sys.stderr)
    sys.exit(2)
try:
    child = subprocess.Popen(sys.argv[1:])
except OSError as error:
    sys.exit(f"{sys.argv[1]}: {error.strerror}")

cpu_seconds, rss_bytes, count = 0.0, 0, 0
with isotop.Collector(scope_tree=child.pid, without="all") as collector:
    end = None
    while end is None:
        time.sleep(0.05)
        # WNOWAIT leaves a zombie, from which the last sample reads the final CPU time.
        end = os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        tree = collector.sample().processes
        times = tree.column("cpu_seconds") + tree.column("children_cpu_seconds")
        cpu_seconds = max(cpu_seconds, sum(times))
        rss_bytes = max(rss_bytes, sum(tree.column("rss_bytes")))
        count = max(count, len(tree))

print(f"{cpu_seconds:.2f} s of CPU; at most {rss_bytes / 2**20:.1f} MiB and {count} processes",
      file=sys.stderr)
status = child.wait()
sys.exit(status if status >= 0 else 128 - status)
