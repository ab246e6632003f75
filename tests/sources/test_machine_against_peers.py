"""What the machine's tables say, against df, iostat, ip and psutil."""

import json
import os
import platform
import subprocess

import psutil
import pytest

import isotop

needs_root = pytest.mark.skipif(os.environ.get("ISOTOP_SANDBOX") != "root", reason="needs root")


def read(demand, **options):
    return isotop.snapshot(demand=demand, without="all", interval=0.1, **options)


def only(table, **conditions):
    [row] = table.where(**conditions)
    return row


@pytest.fixture
def block_folder(tmp_path, run):
    """A folder on a loop device of the test's own; where there is none, on the disk of /var/tmp."""
    image, folder = tmp_path / "image", tmp_path / "mounted"
    folder.mkdir()
    run("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", image, "32M")
    if subprocess.run(["mount", "-o", "loop", image, folder]).returncode == 0:
        yield folder
        run("umount", folder)
    else:
        yield "/var/tmp"


def iostat(run, name):
    report = json.loads(run("iostat", "-dk", "-o", "JSON", "-p", "ALL").stdout)
    disks = report["sysstat"]["hosts"][0]["statistics"][0]["disk"]
    return next(disk for disk in disks if disk["disk_device"] == name)


@needs_root
def test_a_write_shows_on_its_disk_as_in_iostat_and_psutil(block_folder, run):
    device = os.stat(block_folder).st_dev
    start = only(read("disks").disks, device=device)
    with os.fdopen(os.open(block_folder, os.O_TMPFILE | os.O_WRONLY), "wb") as file:
        file.write(os.urandom(4 << 20))
        file.flush()
        os.fsync(file.fileno())
    low = iostat(run, start.name), psutil.disk_io_counters(perdisk=True)[start.name]
    row = only(read("disks").disks, device=device)
    high = iostat(run, start.name), psutil.disk_io_counters(perdisk=True)[start.name]

    assert row.write_bytes - start.write_bytes >= 4 << 20
    assert low[0]["kB_wrtn"] <= row.write_bytes // 1024 <= high[0]["kB_wrtn"]
    assert low[0]["kB_read"] <= row.read_bytes // 1024 <= high[0]["kB_read"]
    assert low[1].write_count <= row.write_operations <= high[1].write_count
    assert low[1].write_time <= round(row.write_seconds * 1000) <= high[1].write_time
    assert low[1].busy_time <= round(row.busy_seconds * 1000) <= high[1].busy_time
    sizes = run("lsblk", "-bnro", "KNAME,SIZE").stdout.splitlines()
    assert f"{row.name} {row.size_bytes}" in sizes


def assert_as_df(run, wait_until, folder):
    def agrees():
        line = run("df", "-B1", "--output=size,used,avail,itotal,iused,pcent,fstype,target", folder)
        *numbers, percent, kind, point = line.stdout.splitlines()[1].split()
        row = only(read("filesystems").filesystems, mount_point=point)
        assert (row.type, row.device) == (kind, os.stat(folder).st_dev)
        assert row.total_bytes == psutil.disk_usage(str(folder)).total
        assert row.used_percent == pytest.approx(int(percent[:-1]) - 0.5, abs=0.6)
        return [int(number) for number in numbers] == [
            row.total_bytes, row.used_bytes, row.available_bytes, row.total_inodes, row.used_inodes]
    wait_until(agrees)


@needs_root
def test_a_file_system_with_a_reserve_is_as_df_has_it(block_folder, run, wait_until):
    assert_as_df(run, wait_until, block_folder)


def test_a_tmpfs_is_as_df_has_it(tmp_path, run, wait_until):
    run("mount", "-t", "tmpfs", "-o", "size=8m", "none", tmp_path)
    try:
        (tmp_path / "file").write_bytes(b"x" * (3 << 20))
        assert_as_df(run, wait_until, tmp_path)
    finally:
        run("umount", tmp_path)


def test_a_thousand_interfaces_are_as_ip_has_them(run, wait_until):
    lines = [f"link add a{i} group 7 type veth peer name b{i}" for i in range(500)] + [
        "address add 192.0.2.1/24 broadcast + dev a0", "address add 2001:db8::1/48 dev a0",
        "address add 198.51.100.1 peer 198.51.100.2 dev a1",
        "link set a0 mtu 1400 up", "link set b0 up", "link set a1 up"]

    def agrees():
        links = json.loads(run("ip", "-j", "-s", "address").stdout)
        snapshot = read("interfaces")
        assert len(snapshot.interfaces) > 1000
        theirs = {(link["ifname"], link["ifindex"], link["operstate"].lower(), link["mtu"],
                   link["stats64"]["rx"]["bytes"], link["stats64"]["tx"]["packets"])
                  for link in links}
        ours = {(row.name, row.index, row.state, row.mtu_bytes, row.recv_bytes, row.send_packets)
                for row in snapshot.interfaces}
        their_addresses = {(link["ifname"], info["local"], info["prefixlen"], info["scope"],
                            info.get("broadcast"), info.get("address"))
                           for link in links for info in link["addr_info"]}
        our_addresses = {(row.interface, row.address, row.prefix_length, row.scope, row.broadcast,
                          row.peer) for row in snapshot.addresses}
        return (ours, our_addresses) == (theirs, their_addresses) and snapshot

    run("ip", "-batch", "-", input="\n".join(lines))
    try:
        wait_until(lambda: psutil.net_if_stats()["a0"].isup)
        row = only(wait_until(agrees).interfaces, name="a0")
        assert row.up and row.speed_bytes_per_second == psutil.net_if_stats()["a0"].speed * 125000
        assert row.hardware_address in [each.address for each in psutil.net_if_addrs()["a0"]]
    finally:
        run("ip", "link", "delete", "group", "7")


def test_system_and_cpus_are_what_psutil_reads():
    low = psutil.cpu_stats(), psutil.cpu_times(percpu=True)[0], psutil.swap_memory()
    snapshot = read("system_detail")
    high = psutil.cpu_stats(), psutil.cpu_times(percpu=True)[0], psutil.swap_memory()
    system, cpu = snapshot.system, snapshot.cpus[0]

    assert (system.host_name, system.kernel_release) == (platform.node(), platform.release())
    assert low[0].ctx_switches <= system.context_switches <= high[0].ctx_switches
    assert low[0].interrupts <= system.interrupts <= high[0].interrupts
    assert low[0].soft_interrupts <= system.softirqs <= high[0].soft_interrupts
    assert low[1].user - 0.001 <= cpu.user_seconds <= high[1].user + 0.001
    assert low[1].system - 0.001 <= cpu.system_seconds <= high[1].system + 0.001
    assert low[2].sout <= system.swap_out_bytes <= high[2].sout
    assert system.memory_slab_bytes == pytest.approx(psutil.virtual_memory().slab, rel=0.3)
    cores = {(row.package, row.core) for row in snapshot.cpus}
    assert len(cores) == psutil.cpu_count(logical=False)
