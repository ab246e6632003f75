"""`handles` and --holding on mounts of the test's own, against lsof, fuser and psutil."""

import contextlib
import json
import os
import shutil
import subprocess

import psutil
import pytest

import isotop

MAP = """
import ctypes
fd = os.open({path!r}, os.O_RDONLY)
ctypes.CDLL(None).mmap(None, ctypes.c_size_t(1), 5, 2, fd, ctypes.c_long(0))
os.close(fd)
"""


@pytest.fixture
def mount(run):
    """mount(point, *arguments): a mount that is detached when the test ends."""
    with contextlib.ExitStack() as stack:
        def mount(point, *arguments):
            point.mkdir(exist_ok=True)
            run("mount", *arguments, point)
            stack.callback(subprocess.run, ["umount", "-l", point], stderr=subprocess.DEVNULL)
            return point
        yield mount


@pytest.fixture(params=["privileged", "by path"])
def holders(request, run, build_root):
    """holders(path): the pid and kind of each handle that isotop-dump finds for it."""
    # Without these two, the links of mappings cannot be followed.
    prefix = [] if request.param == "privileged" else [
        "setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]

    def holders(path):
        text = run(*prefix, build_root / "cli/isotop-dump", "--json", "--tables", "handles",
                   "--holding", path).stdout
        found = {(row["pid"], row["kind"]) for row in json.loads(text)["handles"]}
        if not prefix:
            rows = isotop.snapshot(demand={"handles"}, interval=0).to_dict(holding=path)["handles"]
            assert {(row["pid"], row["kind"]) for row in rows} == found
        return found
    return holders


@pytest.fixture
def opener(python_child):
    def opener(path):
        return python_child(f"fd = os.open({str(path)!r}, os.O_RDONLY | os.O_NONBLOCK)").pid
    return opener


@pytest.fixture
def mapper(python_child):
    return lambda path: python_child(MAP.format(path=str(path))).pid


def fill(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def pids_from(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, check=True)
    return set(map(int, done.stdout.split()))


def test_each_way_to_hold_a_mount(mount, holders, opener, mapper, python_child, spawn, tmp_path):
    disk = mount(tmp_path / "my disk", "-t", "tmpfs", "none")
    fill(disk, "file", "mapped", "folder/null")
    os.mkfifo(disk / "fifo")
    os.mknod(disk / "device", 0o20600, 0)  # A whiteout, which anyone may make.
    program = spawn(shutil.copy(shutil.which("sleep"), disk), 999).pid
    device = python_child(f"fd = os.open({str(disk / 'device')!r}, os.O_PATH)").pid
    expected = {
        (opener(disk / "file"), "file"), (opener(disk / "folder"), "directory"),
        (opener(disk / "fifo"), "fifo"), (device, "device"), (mapper(disk / "mapped"), "mapping"),
        (python_child(f"os.chdir({str(disk / 'folder')!r})").pid, "cwd"),
        (python_child(f"os.chroot({str(disk / 'folder')!r})").pid, "root"),
        (program, "exe"), (program, "mapping")}
    opener(tmp_path)

    assert holders(disk) == expected
    assert {pid for pid, _ in expected} == pids_from("fuser", "-m", disk)
    assert {pid for pid, _ in expected} == pids_from("lsof", "-t", disk)
    assert {pid for pid, _ in holders(disk / "folder")} == pids_from("fuser", disk / "folder")


def test_a_replaced_library(python_child, run, tmp_path):
    original = next(part.path for part in psutil.Process().memory_maps() if "libm" in part.path)
    library = shutil.copy(original, tmp_path / "library.so")
    old = python_child(f"import ctypes; ctypes.CDLL({str(library)!r})").pid
    mapped = {part.path: part.size for part in psutil.Process(old).memory_maps()}
    inode = library.stat().st_ino
    os.replace(shutil.copy(original, tmp_path / "update"), library)
    new = python_child(f"import ctypes; ctypes.CDLL({str(library)!r})").pid
    snapshot = isotop.snapshot(demand={"handles"}, interval=0)
    rows = snapshot.handles.where(pid=old, kind="mapping")

    assert [snapshot.process(pid).runs_deleted_code for pid in (old, new)] == [True, False]
    assert [(row.path, row.inode) for row in rows if row.deleted] == [(str(library), inode)]
    assert f"i{inode}\nn{library}" in run("lsof", "-a", "-p", old, "-d", "DEL", "-F", "in").stdout
    assert ({row.path: row.mapped_bytes for row in rows}
            == {path: size for path, size in mapped.items() if path.startswith("/")})


def test_a_bind_mount_has_only_its_own_folder(mount, holders, opener, mapper, tmp_path):
    disk = mount(tmp_path / "disk", "-t", "tmpfs", "none")
    fill(disk, "shared/file", "shared-not/file")
    bound = mount(tmp_path / "bound", "--bind", disk / "shared")
    inside = {(opener(bound / "file"), "file"), (mapper(disk / "shared/file"), "mapping")}
    beside = {(opener(disk / "shared-not/file"), "file")}

    assert holders(bound) == holders(bound / "file") == inside
    assert holders(disk) == inside | beside


def test_a_holder_in_another_mount_namespace(mount, holders, python_child, tmp_path):
    disk = mount(tmp_path / "disk", "-t", "tmpfs", "none")
    fill(disk, "volume/file")
    bound = mount(tmp_path / "bound", "--bind", disk / "volume")
    fill(tmp_path, "jail/data/empty")
    pid = python_child(f"""
import ctypes
libc = ctypes.CDLL(None)
assert libc.unshare(0x20000) == 0
assert libc.mount({bytes(bound)!r}, {bytes(tmp_path / 'jail/data')!r}, None, 4096, None) == 0
os.chroot({str(tmp_path / 'jail')!r})
fd = os.open('/data/file', os.O_RDONLY)
""").pid
    (row,) = isotop.snapshot(demand={"handles"}, interval=0).handles.where(pid=pid, kind="file",
                                                                           mount_root="/volume")

    assert holders(disk) == holders(bound) == {(pid, "file")}
    assert row.mount_point == str(tmp_path / "jail/data")


def test_an_overlay_of_two_file_systems(mount, holders, opener, mapper, tmp_path):
    lower = mount(tmp_path / "lower", "-t", "tmpfs", "none")
    top = mount(tmp_path / "top", "-t", "tmpfs", "none")
    fill(lower, "old", "library")
    fill(top, "upper/new")
    (top / "work").mkdir()
    merged = mount(tmp_path / "merged", "-t", "overlay", "none", "-o",
                   f"lowerdir={lower},upperdir={top}/upper,workdir={top}/work,xino=off")
    old = {(opener(merged / "old"), "file"), (mapper(merged / "old"), "mapping")}
    new = {(opener(merged / "new"), "file")}
    runner = mapper(merged / "library")

    assert holders(merged / "old") == old
    assert holders(merged) == old | new | {(runner, "mapping")}
    with isotop.Collector(demand={"handles"}) as collector:
        assert collector.settle().process(runner).runs_deleted_code is False
        (merged / "library").unlink()
        assert collector.settle().process(runner).runs_deleted_code is True


def test_btrfs_subvolumes(mount, holders, opener, mapper, run, tmp_path):
    if os.environ["ISOTOP_SANDBOX"] != "root":
        pytest.skip("needs root, for a loop device")
    run("truncate", "-s", "128M", tmp_path / "image")
    run("mkfs.btrfs", "-q", tmp_path / "image")
    disk = mount(tmp_path / "disk", "-o", "loop", tmp_path / "image")
    run("btrfs", "subvolume", "create", disk / "home")
    fill(disk, "home/file")
    run("btrfs", "subvolume", "snapshot", disk / "home", disk / "copy")
    source = run("findmnt", "-no", "SOURCE", disk).stdout.strip()
    home = mount(tmp_path / "home", "-o", "subvol=home", source)
    at_home = {(opener(home / "file"), "file"), (mapper(disk / "home/file"), "mapping")}
    in_copy = {(mapper(disk / "copy/file"), "mapping")}

    assert (home / "file").stat().st_ino == (disk / "copy/file").stat().st_ino
    assert holders(home / "file") == holders(home) == at_home
    assert holders(disk / "copy/file") == in_copy
    assert holders(disk) == at_home | in_copy


def test_a_path_that_does_not_exist_is_named(run, build_root, tmp_path):
    done = run(build_root / "cli/isotop-dump", "--holding", tmp_path / "absent", status=2)

    assert f"'{tmp_path / 'absent'}': No such file or directory" in done.stderr
    assert done.stdout == ""
