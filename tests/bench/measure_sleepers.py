"""Thousands of single-threaded processes, most of them asleep."""

import subprocess
import sys
from typing import Optional

from harness import (ROOT, Bench, Contender, Figures, Measure, column, heading, path_name,
                     timed_program, timed_tool)

DESCRIPTORS_EACH = 35
FLOORS = {"bpf": ("floor_bpf", "tasks"), "cpuclock": ("floor", "clocks"),
          "procfs": ("floor", "files")}

Goals = dict[tuple[str, str], float]  # By figure and frame path.


def steady(bench: Bench, path: str, size: int, interval_ms: int = 100) -> Contender:
    return bench.steady(interval_ms, f"frame_path={path}", processes=size, sockets=8 * size,
                        files=16 * size)


def floor(bench: Bench, path: str, size: int) -> Contender:
    """What a frame path asks of the kernel, and nothing else."""
    program, mode = FLOORS[path]
    return timed_program([bench.program(program), mode, "100", str(10 * bench.cycles)],
                         processes=size)


def against_libproc2(bench: Bench, kind: str, interval_ms: int, title: str, paths: list[str],
                     goals: Goals, floors: Optional[dict[str, Contender]] = None
                     ) -> dict[str, list[Figures]]:
    heading(f"{title}: {bench.processes} processes", "isotop", "libproc2")
    contenders = {path: steady(bench, path, bench.processes, interval_ms) for path in paths}
    contenders["libproc2"] = bench.libproc2(interval_ms, bench.processes)
    floors = floors or {}
    contenders |= floors
    with bench.crowd(kind, bench.processes):
        results = bench.race(contenders)
    for what in floors:
        bench.report(what, column(results[what], "cpu_ms"), column(results["libproc2"], "cpu_ms"))
    for what, name in (("mean sample", "sample_ms"), ("all threads' CPU", "cpu_ms")):
        for path in paths:
            bench.report(f"{what}, {path}", column(results[path], name),
                         column(results["libproc2"], name), at_least=goals.get((name, path)))
    return results


def measure_sample(bench: Bench) -> None:
    """ten samples a second against libproc2; CPU and memory"""
    goals: Goals = {("sample_ms", "bpf"): 60, ("sample_ms", "cpuclock"): 6,
                    ("sample_ms", "procfs"): 1.2, ("cpu_ms", "bpf"): 10}
    floors = {f"floor of {path}": floor(bench, path, bench.processes) for path in bench.paths}
    results = against_libproc2(bench, "quiet", 100, "Ten samples a second", bench.paths, goals,
                               floors)
    allowed_mib = bench.processes * (2048 + 200 * DESCRIPTORS_EACH) / 2**20
    heading("Memory: 2 KiB a process and 200 bytes a descriptor are allowed", "isotop", "allowed")
    for what, name in (("held between cycles", "held_mib"), ("peak RSS", "peak_mib")):
        for path in bench.paths:
            bench.report(f"{what}, {path}", column(results[path], name),
                         [allowed_mib] * bench.rounds, "MiB", at_least=1)


def measure_slow(bench: Bench) -> None:
    """one sample a second"""
    least = bench.cycle_floor(processes=bench.processes, sockets=8 * bench.processes,
                              files=min(16 * bench.processes, 65536))
    against_libproc2(bench, "quiet", 1000, "One sample a second", bench.main_paths,
                     {("cpu_ms", "cpuclock"): 1}, {"floor of all CPU, cpuclock": least})


def measure_busy(bench: Bench) -> None:
    """every process runs between any two samples"""
    against_libproc2(bench, "busy", 100, "Every process busy", bench.main_paths, {})


def measure_forking(bench: Bench) -> None:
    """processes start and end all the time"""
    against_libproc2(bench, "forking", 100, "Forking all the time", bench.main_paths, {})


def measure_python(bench: Bench) -> None:
    """the Python package against psutil"""
    version = subprocess.run(
        [bench.psutil_python, "-c", "import psutil; print(psutil.__version__)"],
        stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    heading(f"Python, a sample and 8 attributes: psutil {version}", "isotop", "psutil")
    script = str(ROOT / "tests" / "bench" / "sample_python.py")
    paths = bench.main_paths
    contenders = {path: timed_program([sys.executable, script, path, str(10 * bench.cycles)],
                                      processes=bench.processes) for path in paths}
    contenders["psutil"] = timed_program([bench.psutil_python, script, "psutil", str(bench.cycles)],
                                         processes=bench.processes)
    with bench.crowd("quiet", bench.processes):
        results = bench.race(contenders)
    for path in paths:
        bench.report(f"mean sample, {path}", column(results[path], "sample_ms"),
                     column(results["psutil"], "sample_ms"), at_least=20)


def measure_first(bench: Bench) -> None:
    """the first pass over all sockets, files and pipes against lsof and ss"""
    heading("First pass over all sockets, files and pipes", "isotop", "peer")
    size = bench.processes
    settings = ["without=all", "demand=sockets,open_files,pipes",
                *(f"{name}.budget=2000000000" for name in ("descriptors", "open_files", "pipes"))]
    paths = bench.main_paths
    contenders = {
        path: timed_program([bench.program("sample"), "first", f"frame_path={path}", *settings],
                            sockets=8 * size, files=16 * size, pipes=4 * size) for path in paths}
    for path in paths:
        contenders[f"floor {path}"] = timed_program([bench.program(FLOORS[path][0]), "descriptors"],
                                                    descriptors=DESCRIPTORS_EACH * size)
    contenders["lsof -nP"] = timed_tool(["lsof", "-nP"], 32 * size)
    contenders["ss -xapn"] = timed_tool(["ss", "-xapn"], 8 * size)
    with bench.crowd("quiet", size):
        results = bench.race(contenders)
    for path, peer, goal in (("bpf", "ss -xapn", 5), ("cpuclock", "ss -xapn", 1.3),
                             ("cpuclock", "lsof -nP", 5)):
        if path in paths:
            bench.report(f"{path_name(path)}, {peer}",
                         column(results[path], "pass_ms"), column(results[peer], "pass_ms"),
                         at_least=goal)
            bench.report("  its floor", column(results[f"floor {path}"], "pass_ms"),
                         column(results[peer], "pass_ms"))


def measure_scale(bench: Bench) -> None:
    """growth of time and memory with ten times the processes"""
    sizes = [bench.processes * 2 // 5, bench.processes * 4]
    heading("Scale", *map(str, sizes))
    paths = bench.main_paths
    results = bench.race_crowds([
        ("quiet", size, {f"floor {path}": floor(bench, path, size) for path in paths}
         | {path: steady(bench, path, size) for path in paths}) for size in sizes])
    for path in paths:
        bench.report(f"floor of {path}", column(results[0][f"floor {path}"], "sample_ms"),
                     column(results[1][f"floor {path}"], "sample_ms"))
    for what, name, unit in (("mean sample", "sample_ms", "ms"),
                             ("all threads' CPU", "cpu_ms", "ms"),
                             ("held between cycles", "held_mib", "MiB"),
                             ("peak RSS", "peak_mib", "MiB")):
        for path in paths:
            bench.report(f"{what}, {path}", column(results[0][path], name),
                         column(results[1][path], name), unit, at_most=12)


def measure_scope(bench: Bench) -> None:
    """a scope against no scope, while processes start and end"""
    size = bench.processes * 3 // 5
    heading(f"All threads' CPU at one sample a second: {size} processes that fork", "scope", "none")
    with bench.crowd("forking", size) as root:
        contenders = {"none": bench.steady(1000, processes=size),
                      "scope": bench.steady(1000, f"scope.tree={root}", processes=size)}
        results = bench.race(contenders)
    bench.report("scope.tree over them all", column(results["scope"], "cpu_ms"),
                 column(results["none"], "cpu_ms"), at_least=1)


MEASURES = {
    "sample": Measure(measure_sample),
    "python": Measure(measure_python),
    "first": Measure(measure_first),
    "slow": Measure(measure_slow),
    "busy": Measure(measure_busy),
    "forking": Measure(measure_forking),
    "scope": Measure(measure_scope),
    "scale": Measure(measure_scale),
}
