#!/usr/bin/env python3
"""Compare the sources `gpu_memory` and `gpu_usage` with nvidia-smi, on a real NVIDIA GPU.

Run it by hand, in the machine's first pid namespace, while nothing else uses the GPU. It
takes about 10 GiB of the first GPU. The checks of other users and namespaces need root.

    ISOTOP_LIBRARY=build/test/lib/libisotop.so.1 PYTHONPATH=bindings/python \\
        python3 tests/gpu/against_nvidia_smi.py build/test/cli/isotop-dump [CHECK]...
"""

import contextlib
import ctypes
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import isotop

MIB = 1 << 20
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
MYSELF = [sys.executable, os.path.abspath(__file__)]


# A kernel that takes 10 ms.
SPIN = b""".version 6.0
.target sm_50
.address_size 64
.entry spin() {
    .reg .u64 now, end;
    .reg .pred early;
    mov.u64 end, %globaltimer;
    add.u64 end, end, 10000000;
again:
    mov.u64 now, %globaltimer;
    setp.lt.u64 early, now, end;
    @early bra again;
}"""


def open_cuda():
    """Gives a function that calls the driver."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()

    def call(name, *arguments):
        code = getattr(cuda, name)(*arguments)
        assert code == 0, f"{name} gave {code}"

    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    return call


def spin(percent):
    """The child: keep the GPU busy for that share of the time."""
    call = open_cuda()
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    call("cuModuleLoadData", ctypes.byref(module), SPIN)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"spin")
    print("done", flush=True)
    while True:
        call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
        call("cuCtxSynchronize")
        time.sleep(0.01 * (100 - percent) / percent)


def hold(lines):
    """The child: for each line, hold that many MiB on the GPU, in one more block or in none."""
    call = open_cuda()
    blocks = []
    for line in lines:
        if size := int(line) * MIB:
            blocks.append(ctypes.c_uint64())
            call("cuMemAlloc_v2", ctypes.byref(blocks[-1]), ctypes.c_size_t(size))
        while blocks and not size:
            call("cuMemFree_v2", blocks.pop())
        print("done", flush=True)


def allocate(child, mib):
    """Have a holder take this much more, or with 0 release all."""
    print(mib, file=child.stdin, flush=True)
    assert child.stdout.readline() == "done\n", "the child cannot use the GPU"


def start(command, **keywords):
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                            **keywords)


@contextlib.contextmanager
def holder(mib):
    with start([*MYSELF, "--hold"]) as child:
        allocate(child, mib)
        yield child


def output_of(*command, **keywords):
    return subprocess.check_output(command, text=True, timeout=120, **keywords)


def smi(query):
    text = output_of("nvidia-smi", query, "--format=csv,noheader,nounits")
    return [line.split(", ") for line in text.splitlines()]


def smi_mib(pid):
    return sum(int(mib) for listed, mib in smi("--query-compute-apps=pid,used_memory")
               if int(listed) == pid)


def assert_same(what, size, mib):
    """nvidia-smi rounds to MiB."""
    print(f"  {what}: {size / MIB:.2f} MiB; nvidia-smi has {mib}")
    assert abs(size - int(mib) * MIB) < MIB


def collector(**options):
    return isotop.Collector({"gpu_memory"}, without="all", **options)


def refreshed(sampler):
    sampler.refresh()
    return sampler.sample()


def bytes_of(snapshot, child):
    size = snapshot.process(child.pid).gpu_bytes
    assert_same(f"pid {child.pid}", size, smi_mib(child.pid))
    return size


def dump_json(*command, **keywords):
    return json.loads(output_of(*command, "--json", "--tables", "processes,gpus", **keywords))


def row_of(document, child):
    (row,) = (row for row in document["processes"] if row["pid"] == child.pid)
    return row


def check_sizes(dump):
    with holder(0) as bare, holder(64) as small, holder(1024) as large, holder(6144) as huge, \
            start(["cat"]) as idle:
        snapshot = isotop.snapshot()
        assert "NVML" not in snapshot.status_of("gpu_memory").reason
        context = bytes_of(snapshot, bare)
        for child, mib in (small, 64), (large, 1024), (huge, 6144):
            assert bytes_of(snapshot, child) == context + mib * MIB
        assert bytes_of(snapshot, idle) == 0


def check_growth_release_and_exit(dump):
    with collector() as sampler:
        with holder(0) as child:
            context = bytes_of(refreshed(sampler), child)
            for more, held in (256, 256), (4096, 4352), (0, 0), (512, 512):
                allocate(child, more)
                assert bytes_of(refreshed(sampler), child) == context + held * MIB
            used = sum(refreshed(sampler).gpus.column("memory_used_bytes"))
            child.kill()
        snapshot = refreshed(sampler)
        assert snapshot.process(child.pid) is None
        assert "NVML" not in snapshot.status_of("gpu_memory").reason
        assert sum(snapshot.gpus.column("memory_used_bytes")) <= used - context - 512 * MIB


def check_gpus(dump):
    def compare():
        gpus = refreshed(sampler).gpus.where(driver="nvidia")
        listed = smi("--query-gpu=name,pci.bus_id,memory.total,memory.used")
        assert len(gpus) == len(listed)
        for name, address, total, used in listed:
            # nvidia-smi writes the domain with eight digits.
            (gpu,) = gpus.where(pci_address=address.lower().removeprefix("0000"))
            print(f"  {gpu.name} at {gpu.pci_address}")
            assert gpu.name == name and not gpu.suspended
            assert_same("total", gpu.memory_total_bytes, total)
            assert_same("used", gpu.memory_used_bytes, used)

    with collector() as sampler:
        compare()
        with holder(5000):
            compare()
    # With no sysfs, the address comes from NVML.
    with tempfile.TemporaryDirectory() as empty, collector(sys_root=empty) as sampler:
        compare()


def smi_percent(pid, seconds):
    """The mean of pmon's column `sm`, where a dash means no use."""
    lines = map(str.split, output_of("nvidia-smi", "pmon", "-c", str(seconds)).splitlines())
    return statistics.mean(0 if line[3] == "-" else int(line[3])
                           for line in lines if line[1] == str(pid))


def compare_usage(sampler, child, idle, percent):
    smi_percent(child.pid, 2)  # The driver's samples are then all of this load.
    before = refreshed(sampler).process(child.pid).gpu_seconds
    began = time.monotonic()
    listed = smi_percent(child.pid, 5)
    snapshot = refreshed(sampler)
    share = 100 * (snapshot.process(child.pid).gpu_seconds - before) / (time.monotonic() - began)
    busy, celsius, watts = smi("--query-gpu=utilization.gpu,temperature.gpu,power.draw")[0]
    gpu = snapshot.gpus[0]
    for what, ours, theirs, tolerance in (
            ("gpu_percent", snapshot.process(child.pid).gpu_percent, listed, 10),
            ("gpu_seconds, as a share", share, percent, 10),
            ("busy_percent", gpu.busy_percent, busy, 10),
            ("temperature_celsius", gpu.temperature_celsius, celsius, 2),
            ("power_watts", gpu.power_watts, watts, 10)):
        print(f"  at {percent}%, {what}: {ours:.1f}; expected {theirs}")
        assert abs(ours - float(theirs)) <= tolerance
    assert snapshot.process(idle.pid).gpu_percent == 0


def check_usage(dump):
    with holder(64) as idle, isotop.Collector({"gpu_usage"}, without="all") as sampler:
        for percent in 100, 30:
            with start([*MYSELF, "--spin", str(percent)]) as child:
                try:
                    assert child.stdout.readline() == "done\n", "the child cannot use the GPU"
                    compare_usage(sampler, child, idle, percent)
                    row = row_of(dump_json(dump, "--demand", "gpu_usage"), child)
                    print(f"  in one answer: {row['gpu_percent']}")
                    assert abs(row["gpu_percent"] - percent) <= 10
                finally:
                    child.kill()


def check_command_line(dump):
    with holder(2048) as child:
        row = row_of(dump_json(dump), child)
        assert_same("JSON", row["gpu_bytes"], smi_mib(child.pid))
        table = output_of(dump, "--columns", "pid,name,gpu_bytes", "--sort", "gpu_bytes",
                          "--where", f"pid={child.pid}")
        print(table)
        (line,) = (line for line in table.splitlines() if line.split()[:1] == [str(child.pid)])
        assert f"{row['gpu_bytes'] / (1 << 30):.1f}" in line


def check_ordinary_user(dump):
    with holder(128) as child:
        seen = dump_json(dump, **NOBODY)
        assert_same("root's process", row_of(seen, child)["gpu_bytes"], smi_mib(child.pid))
        assert seen["gpus"][0]["name"]


def inside_namespace(idle_pid, user_pid):
    """Give the pids of two users of the GPU outside to an idle process and to another user."""
    def next_pid(pid):
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(int(pid) - 1))

    assert os.getpid() == 1
    with contextlib.ExitStack() as stack:
        next_pid(idle_pid)
        idle = stack.enter_context(start(["cat"]))
        next_pid(user_pid)
        user = stack.enter_context(holder(512))
        assert (idle.pid, user.pid) == (int(idle_pid), int(user_pid))
        snapshot = isotop.snapshot()
        print("  nvidia-smi lists", smi("--query-compute-apps=pid,used_memory"), file=sys.stderr)
        print("  the source is", snapshot.status_of("gpu_memory").to_dict(), file=sys.stderr)
        print(json.dumps([snapshot.process(child.pid).gpu_bytes for child in (idle, user)]))


def check_pid_namespace(dump):
    with holder(0) as first, holder(3072) as second:
        context = bytes_of(isotop.snapshot(), first)
        idle, user = json.loads(output_of("unshare", "--pid", "--fork", "--mount-proc", *MYSELF,
                                          "--inside", str(first.pid), str(second.pid)))
    print(f"  inside, the idle process has {idle} bytes and the user {user}")
    assert idle == 0
    assert user in (None, context + 512 * MIB)


def check_user_in_a_container(dump):
    with start(["unshare", "--pid", "--fork", "--mount-proc", *MYSELF, "--hold"]) as unshare:
        allocate(unshare, 256)
        snapshot = isotop.snapshot()
        (child,) = snapshot.process(unshare.pid).children()
        assert bytes_of(snapshot, child) > 256 * MIB


def check_hosts_proc_from_a_container(dump):
    with holder(256) as child:
        seen = dump_json("unshare", "--pid", "--fork", dump)
        size = row_of(seen, child)["gpu_bytes"]
        print(f"  the user outside has {size} bytes")
        if size is not None:
            assert_same("which is", size, smi_mib(child.pid))


def holdings():
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["Threads"]), len(os.listdir("/proc/self/fd")), status["VmRSS"].strip()


def has_isotop_thread():
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            if name.read_text().startswith("isotop-"):
                return True
    return False


def check_collectors_leave_nothing(dump):
    def use(times):
        for _ in range(times):
            with collector() as sampler:
                assert refreshed(sampler).gpus[0].name
        # A collector that is slow to shut NVML down finishes that after close() has returned.
        deadline = time.monotonic() + 10
        while has_isotop_thread() and time.monotonic() < deadline:
            time.sleep(0.05)
        return holdings()

    before, once, often = holdings(), use(1), use(50)
    print(f"  threads, descriptors and RSS: {before}, after one {once}, after 50 more {often}")
    assert often[:2] == once[:2]


def check_two_collectors(dump):
    with holder(64) as child, collector() as lasting:
        size = bytes_of(refreshed(lasting), child)
        with collector() as brief:
            assert bytes_of(refreshed(brief), child) == size
        assert bytes_of(refreshed(lasting), child) == size


def check_fork(dump):
    with holder(64) as child, collector() as sampler:
        size = bytes_of(refreshed(sampler), child)
        for _ in range(5):
            if (pid := os.fork()) == 0:
                signal.alarm(30)
                try:
                    same = refreshed(sampler).process(child.pid).gpu_bytes == size
                    sampler.close()
                    os._exit(not same)
                finally:
                    os._exit(2)
            assert os.waitpid(pid, 0)[1] == 0
        assert bytes_of(refreshed(sampler), child) == size


def check_cuda_in_a_forked_child(dump):
    """NVML loads libcuda, and CUDA refuses to work in the child of a process that started it."""
    with collector() as sampler:
        sampler.refresh()
        if (pid := os.fork()) == 0:
            signal.alarm(30)
            try:
                hold(["64"])
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(pid, 0)[1] == 0


def check_latency(dump):
    def measure(what):
        with collector() as sampler:
            began = time.monotonic()
            sampler.refresh()
            first_ms = (time.monotonic() - began) * 1000
            scans_ms = [refreshed(sampler).status_of("gpu_memory").latency_seconds * 1000
                        for _ in range(100)]
            count = len(sampler.sample().processes)
        print(f"  {what}, {count} processes: first refresh {first_ms:.0f} ms; scans take"
              f" {statistics.median(scans_ms):.2f} ms in the median, {max(scans_ms):.2f} at most")

    measure("idle GPU")
    with holder(64), holder(64), holder(64), holder(64):
        measure("four users")


def main(dump, *names):
    checks = {name.removeprefix("check_"): check for name, check in globals().items()
              if name.startswith("check_")}
    failed = []
    warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
    print(smi("--query-gpu=name,driver_version,persistence_mode"), os.uname().release)
    for name in names or checks:
        print(name)
        try:
            checks[name](dump)
        except Exception:
            traceback.print_exc()
            failed.append(name)
    print("failed: " + ", ".join(failed) if failed else "all agree")
    return bool(failed)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    if sys.argv[1:] == ["--hold"]:
        hold(sys.stdin)
    elif sys.argv[1:2] == ["--spin"]:
        spin(int(sys.argv[2]))
    elif sys.argv[1:2] == ["--inside"]:
        inside_namespace(*sys.argv[2:])
    else:
        sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
