"""Compare libisotop with its peers. docs/performance.md explains each measure."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

from harness import ROOT, Bench, Failure, Measure

FRAME_PATHS = ["bpf", "cpuclock", "procfs"]


def find_measures() -> dict[str, Measure]:
    """Those of every file measure_*.py, with the host crowd's first."""
    modules = sorted((path.stem for path in Path(__file__).parent.glob("measure_*.py")),
                     key=lambda module: (module != "measure_host", module))
    return {name: measure for module in modules
            for name, measure in importlib.import_module(module).MEASURES.items()}


MEASURES = find_measures()


def positive(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="\n".join(
        ["all if none is named",
         *(f"{name:12}{measure.run.__doc__}" for name, measure in MEASURES.items())]))
    parser.add_argument("--rounds", type=positive, default=3, help="of each measure (3)")
    parser.add_argument("--cycles", type=positive, default=2,
                        help="background cycles in a round (2)")
    parser.add_argument("--processes", type=positive, default=5000,
                        help="in the crowd of sleepers (5000)")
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
            MEASURES[name].run(bench)
    except (Failure, OSError, subprocess.CalledProcessError) as failure:
        print(f"bench: {failure}", file=sys.stderr)
        return 1
    return 1 if bench.missed else 0


def main() -> int:
    arguments = parse_arguments()
    bench = Bench(arguments.build.resolve(), arguments.rounds, arguments.cycles,
                  arguments.processes, [], arguments.psutil_python)
    names = arguments.measures or list(MEASURES)
    inside = [name for name in names if MEASURES[name].sandboxed]
    outside = [name for name in names if not MEASURES[name].sandboxed]
    paths = arguments.path or FRAME_PATHS
    if "ISOTOP_SANDBOX" in os.environ:
        return run_measures(bench, inside, paths)
    packages = [package for name in inside for package in MEASURES[name].packages]
    status = subprocess.call([ROOT / "tools" / "unpack", *packages], stdout=subprocess.DEVNULL)
    if inside and not status:
        status = subprocess.call([ROOT / "tests" / "sandbox", sys.executable, "-B", *sys.argv])
    return max(status, run_measures(bench, outside, paths) if outside else 0)


if __name__ == "__main__":
    sys.exit(main())
