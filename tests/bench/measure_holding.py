"""Who holds a file or a mount, against lsof."""

import contextlib
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from harness import Bench, Measure, column, heading, timed_tool
from measure_host import HOST_PROCESSES

HOLDERS = 5


@contextlib.contextmanager
def held_file() -> Iterator[Path]:
    """A file that some sleepers have open, on a mount of its own."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        subprocess.run(["mount", "-t", "tmpfs", "none", folder], check=True)
        stack.callback(lambda: subprocess.run(["umount", folder], check=True))
        path = Path(folder, "file")
        with path.open("w") as file:
            for _ in range(HOLDERS):
                sleeper = subprocess.Popen(["sleep", "infinity"], stdin=file)
                stack.callback(stack.enter_context(sleeper).kill)
        yield path


def c_library() -> str:
    return next(line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()
                if "/libc." in line)


def measure_holding(bench: Bench) -> None:
    """who holds a file or a mount on the container host, against lsof"""
    heading("Who holds it, on a container host: wall time", "isotop", "lsof")
    with bench.crowd("host", HOST_PROCESSES), held_file() as file:
        for what, path, rows in [("a file", str(file), HOLDERS),
                                 ("a mount", str(file.parent), HOLDERS),
                                 ("the C library", c_library(), HOST_PROCESSES)]:
            ours = [bench.isotop_dump, "--holding", path]
            results = bench.race({"isotop": timed_tool(ours, rows + 1, 3),
                                  "lsof": timed_tool(["lsof", "-nPw", path], rows + 1, 3)})
            bench.report(what, column(results["isotop"], "pass_ms"),
                         column(results["lsof"], "pass_ms"), at_least=2)


MEASURES = {"holding": Measure(measure_holding)}
