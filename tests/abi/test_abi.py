"""The guards of the public interface. Each is shown a deliberate break too, and must catch it.

They see the public headers and what is built, and nothing of lib/'s own code. Breaks are made in a
copy of the first release's headers, whose text never changes.
"""

import os
import re
import shutil
import struct
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools"))

import abi  # noqa: E402
import abi_headers  # noqa: E402
import abi_versions  # noqa: E402

FIRST_HEADERS = ROOT / "tests/abi/include"
FIRST_RELEASE = "release 1.0"
MORE = "\tuint64_t added_later[3];\n"

recorded_layout = pytest.mark.skipif(struct.calcsize("P") != 8,
                                     reason="the records are those of 64-bit machines")


def edit(path, change):
    before = path.read_text()
    path.write_text(change(before))
    return path.read_text() != before


@pytest.fixture
def headers_with(tmp_path):
    """headers_with(header, old, new): a copy of the first release's headers with one change."""
    def headers_with(header, old, new):
        shutil.copytree(FIRST_HEADERS, tmp_path / "include")
        assert edit(tmp_path / "include/isotop" / header, lambda text: text.replace(old, new, 1))
        return tmp_path / "include"
    return headers_with


def change_rows(original, copy, replacement):
    """In the replacement, \\1 is a row up to the end of its reading and \\2 is the rest."""
    names = abi_headers.rows(original)
    row = re.compile(rf"(^struct (?:{'|'.join(names)}) \{{.*? reading;.*?\n)(.*?)^\}};",
                     re.S | re.M)
    assert sum(len(row.findall(path.read_text())) for path in copy.glob("isotop/*.h")) == len(names)
    for path in copy.glob("isotop/*.h"):
        edit(path, lambda text: row.sub(replacement, text))
    return copy


@pytest.fixture(scope="module")
def shifted_rows(tmp_path_factory):
    """The first release's headers, with a member inserted in every row."""
    copy = shutil.copytree(FIRST_HEADERS, tmp_path_factory.mktemp("shifted") / "include")
    return change_rows(FIRST_HEADERS, copy, r"\1" + MORE + r"\2};")


@pytest.fixture(scope="module")
def interface(build_root):
    return abi.interface(ROOT, build_root)


@pytest.fixture(scope="module")
def future(tmp_path_factory, run, interface):
    """A built copy of the project, in which this version is released and every row has grown."""
    folder = tmp_path_factory.mktemp("future") / "libisotop"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "build", "dist", "inputs"))
    version = abi_versions.dotted(abi_versions.next_release(abi.released(ROOT)))
    edit(folder / "meson.build",
         lambda text: re.sub(r"\bversion: '.*'", f"version: '{version}.0'", text, count=1))
    abi.write_lines(folder / "tests/abi/interface.txt", interface)
    abi.release(folder)
    change_rows(ROOT / "include", folder / "include", r"\1\2" + MORE + "};")
    abi_versions.write(folder)
    run("meson", "setup", folder / "build", folder, "-Dbuildtype=plain", "-Dbpf=disabled",
        "-Dtests=disabled", "-Dwerror=true", "-Db_lto=true")
    run("ninja", "-C", folder / "build", f"lib/libisotop.so.{version}.0", timeout=900)
    return folder


def test_headers_version_script_and_library_agree(build_root, headers_with):
    for path, text in abi_versions.files(ROOT).items():
        assert path.read_text() == text, "write this with ./dev abi"
    symbols = abi.exported(build_root)
    assert {name.replace("@@", "@") for name in symbols} == {
        f"{name}@ISOTOP_{abi_versions.dotted(version)}"
        for name, had in abi_versions.versions(ROOT / "include", abi.released(ROOT)).items()
        for version in had}
    assert {name.partition("@@")[0] for name in symbols if "@@" in name} == set(
        abi_headers.functions(ROOT / "include"))

    promises = abi.released(ROOT)
    renamed = abi_versions.versions(headers_with("types.h", "isotop_version(", "isotop_edition("),
                                    promises)
    assert "isotop_version" not in renamed
    assert renamed["isotop_edition"] == [abi_versions.next_release(promises)]


def test_static_library_shows_only_public_names(build_root, run):
    listing = run("nm", "-g", "--defined-only", build_root / "lib/libisotop.a").stdout
    assert set(re.findall(r"^\w+ \w (\S+)", listing, re.M)) == set(
        abi_headers.functions(ROOT / "include"))


def test_library_has_no_mutable_globals(build_root, run):
    listing = run("objdump", "-t", build_root / "lib/libisotop.a").stdout
    assert " O .rodata" in listing
    assert re.findall(r" (?:O \.bss|\.tbss|\.tdata|O \.data(?!\.rel\.ro)).*", listing) == []


@pytest.mark.parametrize("header, start, name", [
    ("process.h", "/** The number of processes. */", "isotop_snapshot_process_count"),
    ("selection.h", "/** Immutable.", "isotop_selection"),
    ("oom.h", "/** Read only on demand.", "ISOTOP_SOURCE_OOM"),
])
def test_every_symbol_is_documented(headers_with, header, start, name):
    assert abi_headers.undocumented(ROOT / "include") == set()
    broken = headers_with(header, start, start.replace("/**", "/*"))
    assert abi_headers.undocumented(broken) == {name}


def test_no_struct_has_hidden_padding(run, headers_with):
    command = ("cc", "-fsyntax-only", "-Wpadded", "-Werror", "-xc", "-")
    program = "#include <stddef.h>\n#include <isotop/isotop.h>\n"
    run(*command, "-I", ROOT / "include", input=program)
    run(*command, "-I", headers_with("oom.h", "\tuint8_t reserved[3];\n", ""), input=program,
        status=1)


@recorded_layout
def test_every_promise_holds_and_the_record_is_up_to_date(interface):
    assert abi.released(ROOT) - interface == set(), "these promises are broken"
    assert interface ^ abi.recorded(ROOT) == set(), "record these with ./dev abi"


def test_only_unreleased_lines_can_be_dropped(tmp_path):
    (tmp_path / "tests/abi").mkdir(parents=True)
    abi.write_lines(tmp_path / "tests/abi/released.txt", {"flag --old"})
    abi.write_lines(tmp_path / "tests/abi/interface.txt", {"flag --old", "flag --draft"})
    abi.record(tmp_path, {"flag --old", "flag --new"})
    with pytest.raises(SystemExit, match="flag --old"):
        abi.record(tmp_path, {"flag --new"})
    assert abi.recorded(tmp_path) == {"flag --old", "flag --new"}


@recorded_layout
@pytest.mark.parametrize("header, old, new, lost", [
    ("oom.h", "<< 8", "<< 30", "constant ISOTOP_SOURCE_OOM 0x100"),
    ("oom.h", "int32_t oom_score;", "int64_t oom_score;",
     "member isotop_oom.oom_score at 16 size 4"),
    ("types.h", "\tdouble cpu_percent;", "\tdouble cpu_percent;\n\tdouble more;",
     "size isotop_identity 32"),
])
def test_record_catches_a_changed_layout(headers_with, header, old, new, lost):
    assert lost not in abi_headers.layouts(headers_with(header, old, new))
    assert lost in abi.released(ROOT)


@pytest.mark.parametrize("lines, old, new, lost", [
    (abi.json_keys, '"partial":', '"clipped":', "json row partial"),
    (abi.json_keys, '"unknown_members":', '"missing_members":', "json group unknown_members"),
    (abi.csv_fields, "sample_unix", "sample_time", "csv sample_unix"),
    (abi.schema_keys, '"maximum":', '"highest":', "json listing options.maximum"),
])
def test_record_catches_a_key_renamed_in_the_output(build_root, tmp_path, interface, lines, old,
                                                    new, lost):
    command = tmp_path / "cli/isotop-dump"
    command.parent.mkdir()
    command.write_text(f"#!/bin/sh\n'{build_root}/cli/isotop-dump' \"$@\" | sed 's/{old}/{new}/g'")
    command.chmod(0o755)
    assert lost in interface & abi.released(ROOT) and lost not in lines(tmp_path)


@pytest.mark.parametrize("lines, old, new, lost", [
    (abi.query_keys, b"group_by\0", b"group_on\0", "query group_by"),
    (abi.short_forms, b"virtual_bytes\0", b"rss_percent\0\0\0", "short processes.rss is rss_bytes"),
])
def test_record_catches_a_name_changed_in_the_library(build_root, tmp_path, interface, lines, old,
                                                      new, lost):
    for folder in "cli", "lib":
        (tmp_path / folder).mkdir()
    shutil.copy(build_root / "cli/isotop-dump", tmp_path / "cli")
    abi.library(tmp_path).write_bytes(abi.library(build_root).read_bytes().replace(old, new))
    assert lost in interface & abi.released(ROOT) and lost not in lines(tmp_path)


def test_record_has_the_metrics_of_every_table_that_has_any(build_root, interface):
    """The demo must have rows for each, or its metrics would go unrecorded."""
    tables = [table for table in abi.column_names(build_root)
              if abi.demo_output(build_root, f"--prometheus --tables {table}")]
    assert "threads" in tables
    for table in tables:
        assert any(line.startswith(f"metric isotop_{table}_") for line in interface), table


def test_no_promise_has_the_prefix_of_hosts():
    prefixed = re.compile(r"\bx_")
    assert [line for line in abi.recorded(ROOT) if prefixed.search(line)] == []


@pytest.mark.parametrize("module, old, new, lost", [
    ("_schema.py", "counter: bool", "grows: bool", {"ColumnInfo.counter"}),
    ("_table.py", "def children(", "def offspring(",
     {"rows.Process.children", "rows.Process.children takes recursive at 1"}),
    ("_options.py", "(OSError, ValueError)", "(OSError)", {"OptionError is ValueError"}),
    ("_collector.py", "(self, demand: Names = (), **", "(self, wanted: Names = (), **",
     {"Collector.__init__ takes demand at 1"}),
    ("_table.py", "def __init__(self, table:", "def __init__(self, spare: int, table:", set()),
])
def test_record_has_what_python_users_may_call(build_root, tmp_path, module, old, new, lost):
    shutil.copytree(ROOT / "bindings/python", tmp_path / "bindings/python",
                    ignore=shutil.ignore_patterns("__pycache__"))
    assert edit(tmp_path / "bindings/python/isotop" / module, lambda text: text.replace(old, new))
    promised = {line for line in abi.released(ROOT) if line.startswith("python ")}
    assert promised - set(abi.python_names(tmp_path, build_root)) == {
        f"python {line}" for line in lost}


def accessors_broken(include, symbols, promises):
    lost = promises - set(abi.accessors(include, symbols, promises))
    return {line.split()[1].partition("@")[0] for line in lost if line.startswith("accessor ")}


def test_row_cannot_grow_without_a_new_version_of_its_accessor(build_root, future):
    accessors = abi_headers.accessors(ROOT / "include")
    assert set(accessors.values()) == set(abi_headers.rows(ROOT / "include"))

    include, promises = future / "include", abi.released(future)
    assert accessors_broken(include, abi.exported(build_root), promises) == set(accessors)
    assert accessors_broken(include, abi.exported(future / "build"), promises) == set()
    assert {line for line in promises if line.startswith("symbol ")} < {
        f"symbol {name.replace('@@', '@')}" for name in abi.exported(future / "build")}


def test_taking_a_reserved_byte_needs_a_new_version_too(headers_with):
    include = headers_with("oom.h", "uint8_t reserved[3];", "uint8_t more;\n\tuint8_t reserved[2];")
    promises = {FIRST_RELEASE, *(f"symbol {name}@ISOTOP_1.0"
                                 for name in abi_headers.functions(FIRST_HEADERS)),
                *(line for line in abi.released(ROOT) if "@ISOTOP_1.0 gives" in line)}
    assert {name: had for name, had in abi_versions.versions(include, promises).items()
            if had != [(1, 0)]} == {"isotop_snapshot_oom": [(1, 0), (1, 1)]}


def lines_removed_in_history(folder, run):
    """Of all that were promised since the first release, whose record was abi/interface.txt."""
    log = run("git", "-c", "safe.directory=*", "log", "-p", "--no-renames", "--reverse",
              "--unified=1000000", "--format=", "--", "abi/interface.txt",
              "tests/abi/released.txt", cwd=folder).stdout
    promised = set()
    for commit in log.split("diff --git "):
        held = set(re.findall(r"^[+ ](\w.*)", commit, re.M))
        if promised or FIRST_RELEASE in held:
            promised |= held
    return (promised | {FIRST_RELEASE}) - abi.released(folder)


def test_promises_only_grow(run, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs the git history")
    assert lines_removed_in_history(ROOT, run) == set()

    def commit(*lines):
        (tmp_path / "tests/abi/released.txt").write_text("".join(f"{line}\n" for line in lines))
        run("git", "add", ".", cwd=tmp_path)
        run("git", "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-qm",
            "Record", cwd=tmp_path)
        return lines_removed_in_history(tmp_path, run)

    (tmp_path / "tests/abi").mkdir(parents=True)
    run("git", "init", "-q", cwd=tmp_path)
    commit("flag --draft", "flag --old")
    assert commit("flag --old", FIRST_RELEASE) == set()
    assert commit("flag --old", "flag --new", FIRST_RELEASE) == set()
    assert commit("flag --new", FIRST_RELEASE) == {"flag --old"}
    # Naming the release anew does not start the history again.
    assert commit() == {"flag --old", "flag --new", FIRST_RELEASE}
    assert commit(FIRST_RELEASE) == {"flag --old", "flag --new"}


def types_changed(old, new):
    return {name for name, _ in abi_headers.types(old).items() - abi_headers.types(new).items()}


def layouts_changed(old, new):
    return {line.split()[1]
            for line in set(abi_headers.layouts(old)) - set(abi_headers.layouts(new))}


def test_rows_may_grow_only_at_the_end(future, shifted_rows):
    for root in ROOT, future:
        for release in root.glob("tests/abi/include*"):
            assert types_changed(release, root / "include") == set()
            assert layouts_changed(release, root / "include") == set()
    assert "isotop_process.pid" in layouts_changed(FIRST_HEADERS, shifted_rows)


@pytest.mark.parametrize("header, old, new", [
    ("oom.h", "uint8_t reserved[3];", "uint8_t more;\n\tuint8_t reserved[2];"),
    ("oom.h", "uint8_t reserved[3];", "uint8_t more;\n\tuint8_t reserved[2];\n" + MORE),
    ("types.h", "uint8_t reserved[5];", "uint8_t more;\n\tuint8_t reserved[4];"),
    ("schema.h", "uint64_t reserved[2];", "uint64_t more;\n\tuint64_t reserved[1];"),
])
def test_reserved_members_may_be_taken(headers_with, header, old, new):
    include = headers_with(header, old, new)
    assert types_changed(FIRST_HEADERS, include) == layouts_changed(FIRST_HEADERS, include) == set()


@pytest.mark.parametrize("header, old, new, changed", [
    ("oom.h", "size_t process);", "int process);", "isotop_snapshot_oom"),
    ("types.h", "int64_t isotop_now_ns", "double isotop_now_ns", "isotop_now_ns"),
    ("oom.h", "int32_t oom_score;", "float oom_score;", "isotop_oom.oom_score"),
    ("source.h", "(*teardown)(void *state)", "(*teardown)(int state)", "isotop_source.teardown"),
])
def test_a_changed_type_is_caught(headers_with, header, old, new, changed):
    assert types_changed(FIRST_HEADERS, headers_with(header, old, new)) == {changed}


@pytest.fixture
def run_client(run, tmp_path):
    """run_client(headers, the build to link with, the build to run on, status): its errors."""
    def run_client(include, linked, loaded, status):
        run("cc", "-I", include, ROOT / "tests/abi/client.c", abi.library(linked), "-o",
            tmp_path / "client")
        return run(tmp_path / "client", status=status,
                   env={**os.environ, "LD_LIBRARY_PATH": str(loaded / "lib")}).stderr
    return run_client


def test_client_of_the_first_release_runs(build_root, future, shifted_rows, run_client, tmp_path,
                                          run):
    # A stand-in for that release's library, so that the client asks for the symbols' old versions.
    first = tmp_path / "first"
    abi.library(first).parent.mkdir(parents=True)
    (first / "map").write_text("ISOTOP_1.0 { *; };")
    run("cc", "-shared", f"-Wl,-soname,libisotop.so.1,--version-script={first}/map", "-o",
        abi.library(first), "-xc", "-",
        input="".join(f"void {name}(void) {{}}\n" for name in abi_headers.functions(FIRST_HEADERS)))

    run_client(FIRST_HEADERS, first, build_root, 0)
    run_client(FIRST_HEADERS, first, future / "build", 0)
    assert "the client found this false" in run_client(shifted_rows, first, build_root, 1)


def test_loader_refuses_a_client_of_longer_rows(build_root, future, run_client):
    version = abi_versions.dotted(abi_versions.next_release(abi.released(future)))
    assert f"ISOTOP_{version}' not found" in run_client(future / "include", future / "build",
                                                        build_root, 1)
