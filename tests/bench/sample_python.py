"""sample_python.py psutil|FRAME_PATH SAMPLES: time a sample and 8 attributes of every process."""

import json
import sys
import time
from typing import Callable

INTERVAL_SECONDS = 0.1

Sampler = Callable[[], list[tuple[object, ...]]]


def psutil_sampler() -> Sampler:
    import psutil  # type: ignore[import]

    names = ["pid", "ppid", "name", "status", "cpu_percent", "memory_info", "num_threads",
             "io_counters"]
    return lambda: [tuple(process.info.values()) for process in psutil.process_iter(names)]


def isotop_sampler(frame_path: str) -> Sampler:
    import isotop

    collector = isotop.Collector(frame_path=frame_path)
    collector.refresh()
    return lambda: [
        (p.pid, p.ppid, p.name, p.state, p.cpu_percent, p.rss_bytes, p.thread_count, p.read_bytes)
        for p in collector.sample().processes
    ]


def main(who: str, samples: int) -> None:
    sample = psutil_sampler() if who == "psutil" else isotop_sampler(who)
    rows = sample()
    spent = 0.0
    for _ in range(samples):
        began = time.monotonic()
        rows = sample()
        took = time.monotonic() - began
        spent += took
        time.sleep(max(INTERVAL_SECONDS - took, 0))
    print(json.dumps({"processes": len(rows), "sample_ms": spent / samples * 1000}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
