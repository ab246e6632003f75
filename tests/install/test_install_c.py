"""A program outside the checkout: against an installed library, and with it as a subproject."""

import os
import shutil

import pytest

PROGRAM = r"""
#include <stdio.h>
#include <unistd.h>

#include <isotop/isotop.h>

/* The library has a function of this name inside it. */
int vector_free(void) { return 0; }

int main(void)
{
    struct isotop_collector *collector;
    struct isotop_snapshot *snapshot;

    if (isotop_collector_new(NULL, &collector) < 0 ||
        isotop_collector_set_demand(collector, ISOTOP_SOURCE_OOM) < 0 ||
        isotop_collector_settle(collector, 0, 60000, &snapshot) < 0)
        return 1;

    size_t self = isotop_snapshot_find_process(snapshot, getpid());

    printf("%s %d\n", isotop_snapshot_process(snapshot, self)->name,
           isotop_snapshot_oom(snapshot, self)->oom_score > 0);
    isotop_snapshot_unref(snapshot);
    return isotop_collector_free(collector) + vector_free();
}
"""

PARENT_PROJECT = """
project('monitor', 'c')
executable('monitor', 'monitor.c', dependencies: dependency('isotop', fallback: 'libisotop'))
"""


@pytest.fixture(scope="module")
def prefix(checkout, tmp_path_factory, run, environment):
    """Built with the flags of a distribution's package."""
    folder = tmp_path_factory.mktemp("install")
    paths = folder / "build", checkout, os.path.relpath(checkout, folder / "build")
    flags = " ".join(["-O1 -g -flto", *(f"-ffile-prefix-map={path}=." for path in paths)])
    # An object from ccache can hold the path of an earlier build.
    environment = {**environment, "CFLAGS": flags, "CCACHE_DISABLE": "1"}
    run("meson", "setup", folder / "build", checkout, "--prefix", folder / "prefix", "--libdir=lib",
        "-Dbuildtype=plain", "-Dtests=disabled", env=environment)
    run("meson", "install", "-C", folder / "build", env=environment, timeout=900)
    (folder / "build").rename(folder / "out of reach")
    return folder / "prefix"


@pytest.fixture
def pkg_config(prefix, run, environment, tmp_path):
    """On a machine that has no .pc files but ours, and those of the libraries that we link."""
    folder = shutil.copytree(prefix / "lib" / "pkgconfig", tmp_path / "pkgconfig")
    for name in run("pkg-config", "--print-requires-private", folder / "isotop.pc").stdout.split():
        if name.startswith("lib") and name != "libbpf":
            shutil.copy(run("pkg-config", "--path", name).stdout.strip(), folder)
    search = {**environment, "PKG_CONFIG_PATH": "", "PKG_CONFIG_LIBDIR": str(folder)}
    return lambda *flags: run("pkg-config", *flags, "isotop", env=search).stdout.split()


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("compiler, standard, suffix", [("cc", "c11", "c"), ("c++", "c++11", "cc")])
def test_pkg_config(prefix, pkg_config, run, environment, tmp_path, static, compiler, standard,
                    suffix):
    source, program = tmp_path / f"monitor.{suffix}", tmp_path / "monitor"
    source.write_text(PROGRAM)
    flags = pkg_config("--cflags", "--libs", *["--static"] * static)
    if static:
        flags[flags.index("-lisotop")] = "-l:libisotop.a"
    else:
        environment = {**environment, "LD_LIBRARY_PATH": str(prefix / "lib")}
    run(compiler, f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror",
        source, "-o", program, *flags, env=environment)
    assert run(program, env=environment).stdout == "monitor 1\n"
    assert ("[libisotop.so.1]" in run("readelf", "-d", program).stdout) != static


@pytest.mark.parametrize("file", ["lib/libisotop.so.1", "lib/libisotop.a", "bin/isotop-dump"])
def test_no_path_of_the_build_is_installed(prefix, checkout, file):
    content = (prefix / file).read_bytes()
    for folder in f"{checkout.parent.name}/{checkout.name}", f"{prefix.parent.name}/build":
        assert content.count(folder.encode()) == 0, folder


def test_the_installed_command_runs(prefix, run, environment):
    environment = {**environment, "LD_LIBRARY_PATH": str(prefix / "lib")}
    command = prefix / "bin" / "isotop-dump"
    assert '"pid":1,' in run(command, "--json", "--sample-ms=50", env=environment).stdout


def test_a_meson_subproject(checkout, run, environment, tmp_path):
    (tmp_path / "meson.build").write_text(PARENT_PROJECT)
    (tmp_path / "monitor.c").write_text(PROGRAM)
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects" / "libisotop").symlink_to(checkout)
    keywords = {"cwd": tmp_path, "env": environment, "timeout": 900}
    run("meson", "setup", "build", "--force-fallback-for=isotop", **keywords)
    for kind in "shared", "static":
        run("meson", "configure", "build", f"-Dlibisotop:default_library={kind}", **keywords)
        run("meson", "compile", "-C", "build", **keywords)
        assert run("build/monitor", **keywords).stdout == "monitor 1\n"
        needs = run("readelf", "-d", "build/monitor", **keywords).stdout
        assert ("[libisotop.so.1]" in needs) == (kind == "shared")
