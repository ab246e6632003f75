"""Recording the container host beside atop, and finding a moment in a day of it."""

import json
import os
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from harness import ROOT, Bench, Failure, Measure, heading
from measure_host import HOST_PROCESSES

TABLES = ["processes", "threads", "system", "cpus", "disks", "interfaces"]
WARM_UP_SECONDS = 5
SECONDS = 14
SEGMENT_SNAPSHOTS = 300
MARK = struct.Struct("<24sdII")  # All of a mark but its check.
SLOWEST_AT_MS = 300


def cpu_ms(pid: int) -> float:
    """Of all its threads."""
    return time.clock_gettime((~pid << 3) | 2) * 1000


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in ([path] if path.is_file() else path.iterdir()))


def race(commands: dict[Path, list[str]]) -> list[tuple[float, float]]:
    """The CPU and kB of a second, for recorders that run side by side. The keys are their files."""
    # With ATOPACCT unset, atop would turn on process accounting for the whole machine.
    running = {path: subprocess.Popen(command, env={**os.environ, "ATOPACCT": ""})
               for path, command in commands.items()}
    try:
        readings = []
        for seconds in (WARM_UP_SECONDS, SECONDS):
            time.sleep(seconds)
            if any(process.poll() is not None for process in running.values()):
                raise Failure("a recorder ended early")
            readings.append([(cpu_ms(process.pid), size_of(path))
                             for path, process in running.items()])
    finally:
        for process in running.values():
            process.terminate()
            process.wait()
    return [((after[0] - before[0]) / SECONDS, (after[1] - before[1]) / SECONDS / 1000)
            for before, after in zip(*readings)]


def records(segment: bytes) -> list[tuple[bytes, float, int, bytes]]:
    found, offset = [], 0
    while offset < len(segment):
        front, time_unix, length, described = MARK.unpack_from(segment, offset)
        offset += MARK.size + 4 + length
        found.append((front, time_unix, described, segment[offset - length:offset]))
    return found


def full_snapshot_kb(recording: Path) -> float:
    first = records(min(recording.glob("*.isotop")).read_bytes())[:2]
    return sum(len(frame) for *_, frame in first) / 1000


def repeat_for_a_day(segment: Path, day: Path) -> None:
    """Copies of one segment, each with the times of its marks moved on."""
    parts = records(segment.read_bytes())
    day.mkdir()
    for number in range(86400 // SEGMENT_SNAPSHOTS):
        with open(day / f"{number + 1:010}.isotop", "wb") as file:
            for front, time_unix, described, frame in parts:
                mark = MARK.pack(front, time_unix + number * SEGMENT_SNAPSHOTS, len(frame),
                                 described)
                check = 2166136261
                for byte in mark:
                    check = (check ^ byte) * 16777619 & 0xffffffff
                file.write(mark + struct.pack("<I", check) + frame)


def ask_for_the_end(bench: Bench, recording: Path) -> tuple[float, float]:
    """The milliseconds and MiB of --at for a segment's last snapshot, which costs the most."""
    replay = [bench.isotop_dump, "--replay", str(recording)]
    last = json.loads(subprocess.check_output([*replay, "--info", "--json"]))["last_unix"]
    began = time.monotonic()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *replay, "--at", repr(last)],
                          capture_output=True, check=True)
    return (time.monotonic() - began) * 1000, int(done.stderr) / 1024


def measure_record(bench: Bench) -> None:
    """recording that host against atop, and --at in a day of it"""
    atop = subprocess.check_output([ROOT / "tools/unpack", "atop"], text=True).strip()
    known = subprocess.check_output([bench.isotop_dump, "--list-columns"], text=True)
    tables = ",".join(table for table in TABLES if f"\n{table} " in known)
    heading(f"Recording a container host, each second: {tables}", "isotop", "atop")
    with tempfile.TemporaryDirectory(dir=bench.build) as folder:
        named, default, peer, short, day = (Path(folder, name) for name in "abcde")
        with bench.crowd("host", HOST_PROCESSES):
            *ours, theirs = race({
                named: [bench.isotop_dump, "--record", str(named), "--tables", tables],
                default: [bench.isotop_dump, "--record", str(default)],
                peer: [f"{atop}/usr/bin/atop", "-w", str(peer), "1"]})
        for what, path, goal, (cpu, kb) in zip(("those tables", "default tables"),
                                               (named, default), (5, None), ours):
            bench.report(f"{what}, CPU", [cpu], [theirs[0]], at_least=goal)
            bench.report(f"{what}, size", [kb + full_snapshot_kb(path) / SEGMENT_SNAPSHOTS],
                         [theirs[1]], "kB", at_least=goal)
        subprocess.run([bench.program("stretch"), named, short], check=True)
        repeat_for_a_day(min(short.glob("*.isotop")), day)
        (day_ms, day_mib), (_, short_mib) = (ask_for_the_end(bench, path) for path in (day, short))
        heading("--at in a day of those tables", "a day", "limit")
        bench.report("wall time", [day_ms], [SLOWEST_AT_MS], at_least=1)
        bench.report("memory, against five minutes'", [day_mib], [short_mib], "MiB", at_least=0.9)


MEASURES = {"record": Measure(measure_record, packages=("atop",))}
