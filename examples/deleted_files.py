#!/usr/bin/env python3
"""Deleted files that still hold space, because a process has them open."""

import sys

import isotop

snapshot = isotop.snapshot("open_files", without="all", interval=0)
for file in snapshot.files.where(deleted=True).top("size_bytes"):
    if file.size_bytes:
        print(f"{file.size_bytes / 2**20:9.1f} MiB  /proc/{file.pid}/fd/{file.fd}  {file.path!r}")

for status in snapshot.source_status:
    if status.state != "active":
        print(f"{status.name} is {status.state}: {status.reason}", file=sys.stderr)
