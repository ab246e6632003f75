"""Real samples by a build for another system. `./dev cross` runs this once for each."""

import json
import os
import socket
import subprocess
import threading

import pytest

LARGE = 5 << 30

# For each build: what runs its programs, and ELF's class and machine.
SYSTEMS = {
    "arm64": (["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"], (2, 183)),
    "i686": (["/usr/i686-linux-gnu/lib/ld-linux.so.2", "--library-path", "/usr/i686-linux-gnu/lib"],
             (1, 3)),
    "musl": ([], (2, 62)),
}


@pytest.fixture(scope="module")
def dump(build_root, run):
    runner, _ = SYSTEMS[build_root.name]
    try:
        subprocess.run([*runner, build_root / "cli/isotop-dump", "--version"], capture_output=True)
    except OSError:  # A kernel that does not run 32-bit programs.
        runner = ["qemu-i386", *runner]
    return lambda *flags: json.loads(
        run(*runner, build_root / "cli/isotop-dump", "--json", *flags).stdout)


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    """A file past 32 bits, a listening socket and a second thread, all in this process."""
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    with open(tmp_path_factory.mktemp("held") / "large", "wb") as file, \
            socket.create_server(("127.0.0.1", 0)) as listener:
        file.truncate(LARGE)
        yield {"path": file.name, "port": listener.getsockname()[1], "tid": thread.native_id}
    done.set()


@pytest.fixture(scope="module")
def snapshot(dump, held):
    return dump("--demand", "all", "--without", "journal", "--sample-ms", "200", "--timeout", "60")


def ours(snapshot, table):
    return [row for row in snapshot[table] if row["pid"] == os.getpid()]


def reason(snapshot, source):
    return next(row["reason"] for row in snapshot["source_status"] if row["name"] == source)


def test_it_is_built_for_that_system(build_root, run):
    library = build_root / "lib/libisotop.so.1"
    header = library.read_bytes()
    assert (header[4], header[18]) == SYSTEMS[build_root.name][1]
    assert ("[libc.so]" in run("readelf", "-d", library).stdout) == (build_root.name == "musl")


def test_a_process_has_the_values_of_proc(snapshot):
    [process] = ours(snapshot, "processes")
    with open("/proc/self/stat") as stat, open("/proc/self/cmdline") as command:
        fields = stat.read().rpartition(")")[2].split()
        assert process["command"] == " ".join(command.read().split("\0")[:-1])
    assert snapshot["complete"]
    assert (process["ppid"], process["uid"]) == (os.getppid(), os.getuid())
    assert process["start_ticks"] == int(fields[19])
    assert process["exe"] == os.readlink("/proc/self/exe")
    assert process["cwd"] == os.getcwd()
    assert process["rss_bytes"] == pytest.approx(int(fields[21]) * os.sysconf("SC_PAGESIZE"), 0.2)
    assert 0 < process["cpu_seconds"] <= sum(os.times()[:2]) + 0.1
    assert 0 < process["pss_bytes"] < 1.2 * process["rss_bytes"]


def test_the_machine_has_its_memory(snapshot):
    with open("/proc/meminfo") as meminfo:
        assert snapshot["system"]["memory_total_bytes"] == int(meminfo.read().split()[1]) * 1024


def test_files_and_threads(snapshot, held):
    [file] = [row for row in ours(snapshot, "files") if row["path"] == held["path"]]
    assert (file["size_bytes"], file["inode"]) == (LARGE, os.stat(held["path"]).st_ino)
    assert {os.getpid(), held["tid"]} == {row["tid"] for row in ours(snapshot, "threads")}


def test_without_libmnl_sockets_and_life_events_fall_back(snapshot, held):
    assert [(row["local_address"], row["local_port"]) for row in ours(snapshot, "sockets")
            if row["protocol"] == "tcp"] == [("127.0.0.1", held["port"])]
    for source in "sockets", "life_events":
        assert "this build has no libmnl" in reason(snapshot, source)
        assert source in snapshot["sources"]


def test_without_libmaxminddb_locations_are_missing(snapshot):
    assert "locations" in snapshot["missing"]
    assert reason(snapshot, "locations") == "this build has no libmaxminddb"


def test_a_query_sorts_64_bit_values(dump):
    sizes = [row["virtual_bytes"] for row in dump("--demo", "--sort", "virtual")["processes"]
             if row["virtual_bytes"] is not None]
    assert sizes == sorted(sizes, reverse=True) and sizes[0] > 1 << 32
