"""The stream of life events."""

import subprocess

from harness import Bench, Measure


def measure_events(bench: Bench) -> None:
    """life events at the highest fork rate of one core; needs root"""
    print(flush=True)
    # The program says why where it cannot run, and then ends with 2.
    bench.missed += subprocess.run([bench.program("events")], check=False).returncode not in (0, 2)


# The proc connector answers only in the first namespaces.
MEASURES = {"events": Measure(measure_events, sandboxed=False)}
