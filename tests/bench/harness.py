"""Workloads, rounds and the table of results."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Optional

ROOT = Path(__file__).resolve().parents[2]
# Scanning less often must be no gain.
FULL_PACE = ["period_ms=2000", "cpu_budget_percent=100"]

Figures = dict[str, float]
Contender = Callable[[], Figures]


class Failure(Exception):
    """A run that did not do the work, and so has no figure."""


@dataclass
class Bench:
    build: Path
    rounds: int
    cycles: int
    processes: int
    paths: list[str]
    psutil_python: str
    missed: int = 0

    @property
    def main_paths(self) -> list[str]:
        """The frame paths that `auto` takes, with BPF and without."""
        return [path for path in self.paths if path != "procfs"]

    def program(self, name: str) -> str:
        return str(self.build / "tests" / "bench" / name)

    @property
    def isotop_dump(self) -> str:
        return str(self.build / "cli" / "isotop-dump")

    def steady(self, interval_ms: int, *settings: str, **least: int) -> Contender:
        """A collector that has settled, over whole cycles. `least` is as for timed_program()."""
        return timed_program([self.program("sample"), "steady", str(interval_ms), str(self.cycles),
                              *FULL_PACE, *settings], **least)

    def libproc2(self, interval_ms: int, processes: int) -> Contender:
        samples = self.cycles * max(500 // interval_ms, 2)
        return timed_program([self.program("sample_libproc2"), str(interval_ms), str(samples)],
                             processes=processes)

    def cycle_floor(self, **least: int) -> Contender:
        """What the default sources ask of the kernel at one sample a second, without BPF."""
        return timed_program([self.program("floor"), "cycles", "1000", str(2 * self.cycles)],
                             **least)

    @contextlib.contextmanager
    def crowd(self, kind: str, size: int, on_disk: bool = False) -> Iterator[int]:
        """Keep a workload running, and afterwards wait until it has gone. Gives its first pid."""
        in_memory = not on_disk and os.access("/dev/shm", os.W_OK)
        with tempfile.TemporaryDirectory(dir="/dev/shm" if in_memory else self.build) as folder:
            before = count_processes()
            with subprocess.Popen([self.program("crowd"), kind, str(size), folder],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE) as crowd:
                if not crowd.stdout or crowd.stdout.readline() != b"ready\n":
                    raise Failure(f"the {kind} crowd of {size} did not start")
                yield crowd.pid
            while count_processes() > before:
                time.sleep(0.1)

    def race(self, contenders: dict[str, Contender]) -> dict[str, list[Figures]]:
        """Run each once a round, in an order that is reversed from round to round."""
        results: dict[str, list[Figures]] = {name: [] for name in contenders}
        order = list(contenders)
        for _ in range(self.rounds):
            for name in order:
                results[name].append(contenders[name]())
            order.reverse()
        return results

    def race_crowds(self, crowds: list[tuple[str, int, dict[str, Contender]]]
                    ) -> list[dict[str, list[Figures]]]:
        """Each round has every crowd in turn, so that a machine that slows down slows them all."""
        results: list[dict[str, list[Figures]]] = [defaultdict(list) for _ in crowds]
        for _ in range(self.rounds):
            for (kind, size, contenders), figures in zip(crowds, results):
                with self.crowd(kind, size):
                    for name, contender in contenders.items():
                        figures[name].append(contender())
        return results

    def report(self, what: str, ours: list[float], theirs: list[float], unit: str = "ms",
               at_least: Optional[float] = None, at_most: Optional[float] = None) -> None:
        """Print both medians, and the median and range of each round's `theirs` over `ours`."""
        ratios = [other / own for own, other in zip(ours, theirs)]
        ratio = statistics.median(ratios)
        goal = f">= {at_least:g}" if at_least else f"<= {at_most:g}" if at_most else ""
        missed = ratio < (at_least or 0) or ratio > (at_most or ratio)
        self.missed += missed
        print(f"  {what:34}{statistics.median(ours):9.1f}{statistics.median(theirs):9.1f} {unit:4}"
              f"{ratio:7.2f}x  ({min(ratios):.2f} to {max(ratios):.2f})  {goal}"
              f"{'  MISSED' if missed else ''}".rstrip(), flush=True)


@dataclass
class Measure:
    """A file measure_*.py offers its measures by name, in a dict MEASURES."""

    run: Callable[[Bench], None]  # Its docstring is its line in --help.
    sandboxed: bool = True
    packages: tuple[str, ...] = ()  # For tools/unpack, which has no network in the sandbox.


def path_name(path: str) -> str:
    return "BPF" if path == "bpf" else "no BPF"


def count_processes() -> int:
    return sum(name.isdigit() for name in os.listdir("/proc"))


def heading(title: str, ours: str, theirs: str) -> None:
    print(f"\n{title}\n  {'':34}{ours:>9}{theirs:>9}", flush=True)


def timed_program(command: list[str], **least: int) -> Contender:
    """A program that times itself. It must have seen at least so many of each thing."""

    def run() -> Figures:
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            raise Failure(f"{' '.join(command)} ended with status {done.returncode}")
        figures: Figures = json.loads(done.stdout)
        for thing, count in least.items():
            if figures[thing] < count:
                raise Failure(f"{' '.join(command)} saw {figures[thing]} {thing} of {count}")
        return figures

    return run


def timed_tool(command: list[str], lines: int, runs: int = 1) -> Contender:
    """A tool that is timed from outside, by the median of its runs. It must print so many lines."""

    def run_once() -> float:
        with tempfile.TemporaryFile() as output:
            began = time.monotonic()
            subprocess.run(command, stdout=output, stderr=subprocess.DEVNULL, check=False)
            took = time.monotonic() - began
            output.seek(0)
            if sum(1 for _ in output) < lines:
                raise Failure(f"{' '.join(command)} printed fewer than {lines} lines")
        return took * 1000

    return lambda: {"pass_ms": statistics.median(run_once() for _ in range(runs))}


def column(results: list[Figures], name: str) -> list[float]:
    return [figures[name] for figures in results]
