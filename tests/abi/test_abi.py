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
    # What is private may change in any way.
    for header, struct_name in (("model/snapshot.h", "isotop_snapshot"),
                                ("background/background.h", "slot")):
        start = f"struct {struct_name} {{\n"
        assert edit(folder / "lib" / header,
                    lambda text: text.replace(start, start + "char unused[8];\n"))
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
    (abi.csv_fields, b"sample_unix\0", b"sample_time\0", "csv sample_unix"),
    (abi.schema_keys, b'"maximum":', b'"highest":', "json listing options.maximum"),
    (abi.short_forms, b"virtual_bytes\0", b"rss_percent\0\0\0",
     "short processes.rss is rss_bytes\nshort processes.virtual is virtual_bytes"),
])
def test_record_catches_a_renamed_key(build_root, tmp_path, lines, old, new, lost):
    for folder in "cli", "lib":
        (tmp_path / folder).mkdir()
    shutil.copy(build_root / "cli/isotop-dump", tmp_path / "cli")
    abi.library(tmp_path).write_bytes(abi.library(build_root).read_bytes().replace(old, new))
    assert set(lines(build_root)) - set(lines(tmp_path)) == set(lost.splitlines())
    assert set(lost.splitlines()) <= abi.recorded(ROOT)


def test_record_has_the_metrics_of_every_table_that_has_any():
    writer = (ROOT / "lib/output/prometheus.c").read_text()
    tables = re.findall(r'^\t\{ "(\w+)", \{', writer, re.M)
    assert "threads" in tables
    for table in tables:
        assert any(line.startswith(f"metric isotop_{table}_") for line in abi.recorded(ROOT)), table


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
    promised = {line for line in abi.recorded(ROOT) if line.startswith("python ")}
    assert promised - set(abi.python_names(tmp_path, build_root)) == {
        f"python {line}" for line in lost}


def accessors_broken(include, symbols):
    record = abi.recorded(ROOT)
    lost = record - set(abi.accessors(include, symbols, record))
    return {line.split()[1].partition("@")[0] for line in lost if line.startswith("accessor ")}


def test_row_cannot_grow_without_a_new_version_of_its_accessor(build_root, longer_rows):
    assert accessors_broken(ROOT / "include", abi.exported(build_root)) == set()
    rows = {row[0].split()[1] for row in ROW.finditer(abi.headers(ROOT / "include"))}
    assert rows == {line.split()[-1] for line in abi.recorded(ROOT) if line.startswith("accessor ")}

    broken = accessors_broken(longer_rows / "include", abi.exported(longer_rows / "build"))
    assert {"isotop_snapshot_oom", "isotop_snapshot_socket"} < broken and len(broken) >= len(rows)


def test_taking_a_reserved_byte_needs_a_new_version_too(build_root, headers_with):
    include = headers_with("oom.h", "uint8_t reserved[3];", "uint8_t more;\n\tuint8_t reserved[2];")
    symbols = abi.exported(build_root)
    assert accessors_broken(include, symbols) == {"isotop_snapshot_oom"}

    older = [name.replace("isotop_snapshot_oom@@", "isotop_snapshot_oom@") for name in symbols]
    assert accessors_broken(include, [*older, "isotop_snapshot_oom@@ISOTOP_99"]) == set()


def lines_removed_in_history(folder, run):
    """Of those that the record has held since the oldest commit in which it named the release."""
    log = run("git", "-c", "safe.directory=*", "log", "-p", "--no-renames", "--reverse",
              "--unified=1000000",
              "--format=", "--", "abi/interface.txt", "tests/abi/interface.txt",
              cwd=folder).stdout
    promised = set()
    for commit in log.split("diff --git "):
        held = set(re.findall(r"^[+ ](\w.*)", commit, re.M))
        if promised or abi.FIRST_RELEASE in held:
            promised |= held
    return (promised | {abi.FIRST_RELEASE}) - abi.recorded(folder)


def test_record_only_grows(run, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs the git history")
    assert lines_removed_in_history(ROOT, run) == set()

    def commit(*lines):
        (tmp_path / "tests/abi/interface.txt").write_text("".join(f"{line}\n" for line in lines))
        run("git", "add", ".", cwd=tmp_path)
        run("git", "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-qm",
            "Record", cwd=tmp_path)
        return lines_removed_in_history(tmp_path, run)

    (tmp_path / "tests/abi").mkdir(parents=True)
    run("git", "init", "-q", cwd=tmp_path)
    commit("flag --draft", "flag --old")
    assert commit("flag --old", abi.FIRST_RELEASE) == set()
    assert commit("flag --old", "flag --new", abi.FIRST_RELEASE) == set()
    assert commit("flag --new", abi.FIRST_RELEASE) == {"flag --old"}
    # Naming the release anew does not start the history again.
    assert commit() == {"flag --old", "flag --new", abi.FIRST_RELEASE}
    assert commit(abi.FIRST_RELEASE) == {"flag --old", "flag --new"}


def abidiff(root, build, scratch):
    (scratch / "now.abi").write_text(abi.dump_types(root, build))
    return subprocess.run(["abidiff", "--no-added-syms", "--leaf-changes-only", "--suppressions",
                           ROOT / "tests/abi/growth.abignore",
                           ROOT / "tests/abi/libisotop.abi", scratch / "now.abi"], capture_output=True, encoding="utf-8")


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
