"""What the BPF hooks cost the processes that they watch, and the collector."""

import json
import subprocess

from harness import Bench, Failure, Measure, heading

# A slowdown of 3% is near the noise, so each round of the benchmark is several of these.
TURNS = 5
MOST_SLOWDOWN = 1.03
MOST_PERCENT_OF_A_CORE = 10


def measure_hooks(bench: Bench) -> None:
    """workloads with the BPF hooks off and on, and life events through them; needs root"""
    done = subprocess.run([bench.program("hooks"), str(TURNS * bench.rounds)],
                          stdout=subprocess.PIPE, check=False)
    # The program says why where it cannot run, and then ends with 2.
    if done.returncode == 2:
        return
    if done.returncode != 0:
        raise Failure(f"hooks ended with status {done.returncode}")
    figures = json.loads(done.stdout)

    heading("life_events and net_accounting", "off", "on")
    for what, key in ("loopback ping-pong of 64 bytes", "ping_pong_us"), ("fork loop", "fork_us"):
        on, off, empty = ([turn[key] for turn in figures["rounds"] if turn["state"] == state]
                          for state in range(3))
        bench.report(what, off, on, "us", at_most=MOST_SLOWDOWN)
        bench.report("  its floor", off, empty, "us")

    percent = 100 * figures["cpu_seconds"] / figures["seconds"]
    whole = 0 < figures["made"] == figures["forks"] == figures["exits"] and not figures["dropped"]
    missed = not whole or percent > MOST_PERCENT_OF_A_CORE
    bench.missed += missed
    print(f"  {figures['made'] / figures['seconds']:.0f} processes a second: "
          f"made {figures['made']}, forks {figures['forks']}, exits {figures['exits']}, "
          f"dropped {figures['dropped']}\n"
          f"  cost {percent:.1f}% of a core  <= {MOST_PERCENT_OF_A_CORE}"
          f"{'  MISSED' if missed else ''}", flush=True)


MEASURES = {"hooks": Measure(measure_hooks)}
