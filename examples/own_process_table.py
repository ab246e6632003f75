#!/usr/bin/env python3
"""A monitor that reads its own process table, and takes only the slow columns from a background."""

import argparse
import contextlib
import pathlib
import time
from typing import Iterator

import isotop


def read_identities(pids: list[int]) -> Iterator[isotop.Identity]:
    """What such a monitor has already. The start time is the 20th field after the name."""
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            stat = pathlib.Path(f"/proc/{pid}/stat").read_bytes()
            yield isotop.Identity(pid, int(stat.rpartition(b")")[2].split()[19]))


def frame(background: isotop.Background, pids: list[int]) -> isotop.Snapshot:
    """The order matters: a process that passes the join was alive on both sides of the scan."""
    extras = background.extras()
    began_ns = isotop.now_ns()
    identities = list(read_identities(pids))
    snapshot = isotop.merge(extras, identities, began_ns)
    background.publish(identities, began_ns)
    return snapshot


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pids", type=int, nargs="+")
pids = parser.parse_args().pids

with isotop.Background("oom") as background:
    # A monitor would draw every frame. This one waits for the first with nothing pending.
    for _ in range(100):
        snapshot = frame(background, pids)
        if snapshot.complete:
            break
        time.sleep(0.1)

for process in snapshot.processes:
    score = process.state_of("oom_score") if process.oom_score is None else process.oom_score
    print(f"{process.pid:7} oom_score={score} {process.command!r}")
