"""The guards of the public interface. Each is shown a deliberate break too, and must catch it."""

import importlib.util
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
spec = importlib.util.spec_from_file_location("abi", ROOT / "tools/abi.py")
abi = importlib.util.module_from_spec(spec)
spec.loader.exec_module(abi)

recorded_layout = pytest.mark.skipif(struct.calcsize("P") != 8,
                                     reason="the records are those of 64-bit machines")
ROW = re.compile(r"(^struct \w+ \{\n\tstruct isotop_reading reading;.*?\n)(.*?)^\};", re.S | re.M)
MORE = "\tuint64_t added_later[3];\n"


def edit(path, change):
    before = path.read_text()
    path.write_text(change(before))
    return path.read_text() != before


@pytest.fixture
def headers_with(tmp_path):
    """headers_with(header, old, new): a copy of the public headers with one change."""
    def headers_with(header, old, new):
        shutil.copytree(ROOT / "include", tmp_path / "include")
        assert edit(tmp_path / "include/isotop" / header, lambda text: text.replace(old, new, 1))
        return tmp_path / "include"
    return headers_with


def build_with_rows(folder, run, replacement):
    """Build a copy of the library in which every row struct has been changed."""
    for name in ("include", "lib"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "meson_options.txt", folder)
    (folder / "meson.build").write_text(
        "".join((ROOT / "meson.build").read_text().partition("subdir('lib')\n")[:2]))
    assert sum(edit(header, lambda text: ROW.sub(replacement, text))
               for header in (folder / "include/isotop").iterdir()) > 15
    run("meson", "setup", folder / "build", folder, "-Dbuildtype=debug", "-Dbpf=disabled")
    run("meson", "compile", "-C", folder / "build", "isotop:shared_library")
    return folder


@pytest.fixture(scope="module")
def longer_rows(tmp_path_factory, run):
    return build_with_rows(tmp_path_factory.mktemp("longer"), run, r"\1\2" + MORE + "};")


@pytest.fixture(scope="module")
def shifted_rows(tmp_path_factory, run):
    return build_with_rows(tmp_path_factory.mktemp("shifted"), run, r"\1" + MORE + r"\2};")


def test_headers_version_script_and_library_agree(build_root, headers_with):
    scripted = abi.scripted(ROOT / "lib/isotop.map")
    newest = dict(name.split("@@") for name in abi.exported(build_root) if "@@" in name)
    assert newest == scripted
    assert all("@" in name for name in abi.exported(build_root))
    assert abi.declared(ROOT / "include") == set(scripted)

    broken = headers_with("types.h", "isotop_version(", "isotop_release(")
    assert abi.declared(broken) ^ set(scripted) == {"isotop_version", "isotop_release"}


def test_static_library_shows_only_public_names(build_root, run):
    listing = run("nm", "-g", "--defined-only", build_root / "lib/libisotop.a").stdout
    assert set(re.findall(r"^\w+ \w (\S+)", listing, re.M)) == abi.declared(ROOT / "include")


def test_library_has_no_mutable_globals(build_root, run):
    listing = run("objdump", "-t", build_root / "lib/libisotop.a").stdout
    assert " O .rodata" in listing
    assert re.findall(r" (?:O \.bss|\.tbss|\.tdata|O \.data(?!\.rel\.ro)).*", listing) == []


@pytest.mark.parametrize("header, start, name", [
    ("process.h", "/** The number of processes. */", "isotop_snapshot_process_count"),
    ("selection.h", "/** Immutable.", "isotop_selection"),
])
def test_every_symbol_is_documented(headers_with, header, start, name):
    assert abi.undocumented(ROOT / "include") == set()
    assert abi.undocumented(headers_with(header, start, start.replace("/**", "/*"))) == {name}


def test_no_struct_has_hidden_padding(run, headers_with):
    command = ("cc", "-fsyntax-only", "-Wpadded", "-Werror", "-xc", "-")
    program = "#include <stddef.h>\n#include <isotop/isotop.h>\n"
    run(*command, "-I", ROOT / "include", input=program)
    run(*command, "-I", headers_with("oom.h", "\tuint8_t reserved[3];\n", ""), input=program,
        status=1)


@recorded_layout
def test_every_recorded_promise_holds_and_every_promise_is_recorded(build_root):
    now = abi.interface(ROOT, build_root)
    assert abi.recorded(ROOT) - now == set(), "these promises are broken"
    assert now - abi.recorded(ROOT) == set(), "record these with ./dev abi"


@recorded_layout
@pytest.mark.parametrize("header, old, new, lost", [
    ("oom.h", "<< 8", "<< 30", "constant ISOTOP_SOURCE_OOM 0x100"),
    ("oom.h", "int32_t oom_score;", "int64_t oom_score;",
     "member isotop_oom.oom_score at 16 size 4"),
    ("types.h", "\tdouble cpu_percent;", "\tdouble cpu_percent;\n\tdouble more;",
     "size isotop_identity 32"),
])
def test_record_catches_a_changed_layout(headers_with, header, old, new, lost):
    assert lost not in abi.layouts(headers_with(header, old, new))
    assert lost in abi.recorded(ROOT)


@pytest.mark.parametrize("lines, old, new, lost", [
    (abi.query_keys, b"group_by\0", b"group_on\0", "query group_by"),
    (abi.json_keys, b'"partial":[', b'"clipped":[', "json row partial"),
    (abi.json_keys, b'"unknown_members":{', b'"missing_members":{', "json group unknown_members"),
])
def test_record_catches_a_renamed_key(build_root, tmp_path, lines, old, new, lost):
    for folder in "cli", "lib":
        (tmp_path / folder).mkdir()
    shutil.copy(build_root / "cli/isotop-dump", tmp_path / "cli")
    abi.library(tmp_path).write_bytes(abi.library(build_root).read_bytes().replace(old, new))
    assert set(lines(build_root)) - set(lines(tmp_path)) == {lost}
    assert lost in abi.recorded(ROOT)


def lines_removed_in_history(folder, run):
    log = run("git", "-c", "safe.directory=*", "log", "-p", "--format=", "--", "abi/interface.txt",
              cwd=folder).stdout
    return set(re.findall(r"^\+(\w.*)", log, re.M)) - abi.recorded(folder)


def test_record_only_grows(run, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs the git history")
    assert lines_removed_in_history(ROOT, run) == set()

    (tmp_path / "abi").mkdir()
    (tmp_path / "abi/interface.txt").write_text("flag --old\nflag --kept\n")
    run("git", "init", "-q", cwd=tmp_path)
    run("git", "add", ".", cwd=tmp_path)
    run("git", "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-qm", "Record",
        cwd=tmp_path)
    (tmp_path / "abi/interface.txt").write_text("flag --kept\n")
    assert lines_removed_in_history(tmp_path, run) == {"flag --old"}


def abidiff(root, build, scratch):
    (scratch / "now.abi").write_text(abi.dump_types(root, build))
    return subprocess.run(["abidiff", "--no-added-syms", "--leaf-changes-only", "--suppressions",
                           ROOT / "abi/growth.abignore", ROOT / "abi/libisotop.abi",
                           scratch / "now.abi"], capture_output=True, encoding="utf-8")


@recorded_layout
def test_abidiff_allows_only_growth(build_root, longer_rows, shifted_rows, tmp_path):
    for root, build in (ROOT, build_root), (longer_rows, longer_rows / "build"):
        result = abidiff(root, build, tmp_path)
        assert result.returncode == 0, result.stdout + result.stderr
    result = abidiff(shifted_rows, shifted_rows / "build", tmp_path)
    assert result.returncode & 4 and "isotop_process" in result.stdout


def test_client_of_the_first_release_runs(build_root, longer_rows, shifted_rows, run):
    def run_on(build, status):
        return run(build_root / "tests/abi/abi_client", status=status,
                   env={**os.environ, "LD_PRELOAD": str(abi.library(build))})

    run_on(build_root, 0)
    run_on(longer_rows / "build", 0)
    assert "the client found this false" in run_on(shifted_rows / "build", 1).stderr
