"""Compare libisotop with its peers. docs/performance.md explains each measure."""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Callable

from harness import (DESCRIPTORS_EACH, ROOT, Bench, Contender, Failure, Figures, column, heading,
                     timed_program, timed_tool)

FRAME_PATHS = ["bpf", "cpuclock", "procfs"]
SAMPLE_GOALS: dict[str, float] = {"bpf": 20, "cpuclock": 6, "procfs": 1.2}
FLOORS = {"bpf": ("floor_bpf", "tasks"), "cpuclock": ("floor", "clocks"),
          "procfs": ("floor", "files")}
CPU_GOALS: dict[str, float] = {"bpf": 10}


def steady(bench: Bench, path: str, size: int, interval_ms: int = 100) -> Contender:
    return timed_program([bench.program("sample"), "steady", str(interval_ms), str(bench.cycles),
                          f"frame_path={path}"], processes=size, sockets=8 * size, files=16 * size)


def floor(bench: Bench, path: str, size: int) -> Contender:
    """What a frame path asks of the kernel, and nothing else."""
    program, mode = FLOORS[path]
    return timed_program([bench.program(program), mode, "100", str(10 * bench.cycles)],
                         processes=size)


def against_libproc2(bench: Bench, kind: str, interval_ms: int, title: str,
                     goals: bool = False) -> dict[str, list[Figures]]:
    heading(f"{title}: {bench.processes} processes", "isotop", "libproc2")
    samples = bench.cycles * max(500 // interval_ms, 1)
    contenders = {path: steady(bench, path, bench.processes, interval_ms) for path in bench.paths}
    contenders["libproc2"] = timed_program(
        [bench.program("sample_libproc2"), str(interval_ms), str(samples)],
        processes=bench.processes)
    floors = bench.paths if goals else []
    contenders |= {f"floor {path}": floor(bench, path, bench.processes) for path in floors}
    with bench.crowd(kind, bench.processes):
        results = bench.race(contenders)
    for path in floors:
        bench.report(f"floor of {path}", column(results[f"floor {path}"], "sample_ms"),
                     column(results["libproc2"], "sample_ms"))
    for what, name, wanted in (("mean sample", "sample_ms", SAMPLE_GOALS),
                               ("all threads' CPU", "cpu_ms", CPU_GOALS)):
        for path in bench.paths:
            bench.report(f"{what}, {path}", column(results[path], name),
                         column(results["libproc2"], name),
                         at_least=wanted.get(path) if goals else None)
    return results


def measure_sample(bench: Bench) -> None:
    """ten samples a second against libproc2; CPU and memory"""
    results = against_libproc2(bench, "quiet", 100, "Ten samples a second", goals=True)
    allowed_mib = bench.processes * (2048 + 200 * DESCRIPTORS_EACH) / 2**20
    heading("Memory: 2 KiB a process and 200 bytes a descriptor are allowed", "isotop", "allowed")
    for what, name in (("held between cycles", "held_mib"), ("peak RSS", "peak_mib")):
        for path in bench.paths:
            bench.report(f"{what}, {path}", column(results[path], name),
                         [allowed_mib] * bench.rounds, "MiB", at_least=1)


def measure_slow(bench: Bench) -> None:
    """one sample a second"""
    against_libproc2(bench, "quiet", 1000, "One sample a second")


def measure_busy(bench: Bench) -> None:
    """every process runs between any two samples"""
    against_libproc2(bench, "busy", 100, "Every process busy")


def measure_forking(bench: Bench) -> None:
    """processes start and end all the time"""
    against_libproc2(bench, "forking", 100, "Forking all the time")


def measure_python(bench: Bench) -> None:
    """the Python package against psutil"""
    version = subprocess.run(
        [bench.psutil_python, "-c", "import psutil; print(psutil.__version__)"],
        stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    heading(f"Python, a sample and 8 attributes: psutil {version}", "isotop", "psutil")
    script = str(ROOT / "tests" / "bench" / "sample_python.py")
    paths = [path for path in bench.paths if path != "procfs"]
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
    paths = [path for path in bench.paths if path != "procfs"]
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
            bench.report(f"{'BPF' if path == 'bpf' else 'no BPF'}, {peer}",
                         column(results[path], "pass_ms"), column(results[peer], "pass_ms"),
                         at_least=goal)
            bench.report("  its floor", column(results[f"floor {path}"], "pass_ms"),
                         column(results[peer], "pass_ms"))


def measure_scale(bench: Bench) -> None:
    """growth of time and memory with ten times the processes"""
    sizes = [bench.processes * 2 // 5, bench.processes * 4]
    heading("Scale", *map(str, sizes))
    paths = [path for path in bench.paths if path != "procfs"]
    results: list[dict[str, list[Figures]]] = [defaultdict(list), defaultdict(list)]
    # Each round has both crowds in turn, so that a machine that slows down slows both.
    for _ in range(bench.rounds):
        for size, figures in zip(sizes, results):
            with bench.crowd("quiet", size):
                for path in paths:
                    figures[f"floor {path}"].append(floor(bench, path, size)())
                    figures[path].append(steady(bench, path, size)())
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


def measure_events(bench: Bench) -> None:
    """life events at the highest fork rate of one core; needs root"""
    print(flush=True)
    # The program says why where it cannot run, and then ends with 2.
    bench.missed += subprocess.run([bench.program("events")], check=False).returncode not in (0, 2)


MEASURES: dict[str, Callable[[Bench], None]] = {
    "sample": measure_sample,
    "python": measure_python,
    "first": measure_first,
    "slow": measure_slow,
    "busy": measure_busy,
    "forking": measure_forking,
    "scale": measure_scale,
    "events": measure_events,
}


def positive(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="\n".join(
        ["all if none is named", *(f"{name:9}{run.__doc__}" for name, run in MEASURES.items())]))
    parser.add_argument("--rounds", type=positive, default=3, help="of each measure (3)")
    parser.add_argument("--cycles", type=positive, default=2,
                        help="background cycles in a round (2)")
    parser.add_argument("--processes", type=positive, default=5000, help="in the crowd (5000)")
    parser.add_argument("--path", action="append", choices=FRAME_PATHS,
                        help="only this frame path; may be repeated")
    parser.add_argument("--psutil-python", default=sys.executable, metavar="PROGRAM",
                        help="the Python whose psutil is the peer")
    arguments = parser.parse_intermixed_args()
    for name in arguments.measures:
        if name not in MEASURES:
            parser.error(f"unknown measure '{name}'; the measures are {', '.join(MEASURES)}")
    return arguments


def is_available(bench: Bench, path: str) -> bool:
    """Where a path is not, the program says why."""
    return subprocess.run([bench.program("sample"), "first", f"frame_path={path}", "without=all"],
                          stdout=subprocess.DEVNULL, check=False).returncode == 0


def run_measures(bench: Bench, names: list[str], paths: list[str]) -> int:
    bench.paths = [path for path in paths if is_available(bench, path)]
    os.environ["ISOTOP_LIBRARY"] = str(bench.build / "lib" / "libisotop.so.1")
    os.environ["PYTHONPATH"] = str(ROOT / "bindings" / "python")
    print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs. Medians of {bench.rounds} rounds,"
          " the median ratio, its range and its goal.")
    try:
        for name in names:
            MEASURES[name](bench)
    except (Failure, OSError, subprocess.CalledProcessError) as failure:
        print(f"bench: {failure}", file=sys.stderr)
        return 1
    return 1 if bench.missed else 0


def main() -> int:
    arguments = parse_arguments()
    bench = Bench(arguments.build.resolve(), arguments.rounds, arguments.cycles,
                  arguments.processes, [], arguments.psutil_python)
    names = arguments.measures or list(MEASURES)
    crowded = [name for name in names if name != "events"]
    if "ISOTOP_SANDBOX" in os.environ:
        return run_measures(bench, crowded, arguments.path or FRAME_PATHS)
    # Crowds get namespaces of their own, but the proc connector answers only in the first ones.
    status = 0
    if crowded:
        status = subprocess.call([ROOT / "tests" / "sandbox", sys.executable, "-B", *sys.argv])
    if "events" in names:
        measure_events(bench)
    return status or min(bench.missed, 1)


if __name__ == "__main__":
    sys.exit(main())
