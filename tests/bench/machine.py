"""What a cycle of the machine's tables costs, and how that grows with mounts and interfaces.

Run it as root through tests/sandbox, with the Python package on the path.
"""

import ctypes
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import isotop

SOURCES = ["disks", "interfaces", "filesystems", "sensors", "system_detail"]


def cycle_ms(sources: list[str]) -> float:
    """The median CPU time of the threads other than the caller's, for one refresh."""
    costs = []
    with isotop.Collector(sources, without="all", period_ms=3_600_000) as collector:
        collector.sample()
        for _ in range(21):
            before = time.process_time() - time.thread_time()
            collector.refresh()
            costs.append(time.process_time() - time.thread_time() - before)
    return statistics.median(costs) * 1000


def add_mounts(top: Path, numbers: range) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    for number in numbers:
        (top / str(number)).mkdir()
        if libc.mount(b"none", bytes(top / str(number)), b"tmpfs", 0, None) != 0:
            raise OSError(ctypes.get_errno(), "cannot mount a tmpfs")


def add_interfaces(numbers: range) -> None:
    lines = [f"link add a{i} type veth peer name b{i}\nlink set a{i} up\nlink set b{i} up\n"
             for i in numbers[::2]]
    subprocess.run(["ip", "-batch", "-"], input="".join(lines), text=True, check=True)


def main() -> None:
    choices: list[list[str]] = [[], *([source] for source in SOURCES), SOURCES]
    for sources in choices:
        print(f"{' '.join(sources) or 'no source'}: {cycle_ms(sources):.2f} ms")
    with tempfile.TemporaryDirectory() as top:
        subprocess.run(["mount", "-t", "tmpfs", "none", top], check=True)
        for numbers in range(500), range(500, 2000):
            add_mounts(Path(top), numbers)
            print(f"{numbers.stop} mounts: {cycle_ms(['filesystems']):.2f} ms")
        subprocess.run(["umount", "--lazy", top], check=True)
    for numbers in range(250), range(250, 1000):
        add_interfaces(numbers)
        print(f"{numbers.stop} interfaces: {cycle_ms(['interfaces']):.2f} ms")


if __name__ == "__main__":
    main()
