"""The two ways into a fresh virtual environment, with no package index."""

import base64
import csv
import hashlib
import sys
import zipfile

import pytest

CHECK = """if True:
    import importlib.metadata, isotop, os, sys
    assert isotop.__file__.startswith(sys.prefix), isotop.__file__
    assert isotop.__version__ == importlib.metadata.version("isotop")
    assert not importlib.metadata.requires("isotop")
    assert os.path.dirname(isotop.__file__) + "/libisotop.so.1" in open("/proc/self/maps").read()
    print(isotop.snapshot({"oom"}, interval=0).process(os.getpid()).command)"""


@pytest.fixture
def install(run, environment, tmp_path):
    def install(*pip_arguments, venv_flags=()):
        python = tmp_path / "venv" / "bin" / "python"
        keywords = {"env": environment, "cwd": tmp_path, "timeout": 900}
        run(sys.executable, "-m", "venv", *venv_flags, "venv", **keywords)
        run(python, "-m", "pip", "install", "--no-index", *pip_arguments, **keywords)
        assert run(python, "-c", CHECK, **keywords).stdout.startswith(f"{python} -c")
        return python
    return install


def test_a_wheel_built_from_the_sdist(checkout, install, run, environment, tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, checkout,
        env=environment, timeout=900)
    wheel, = tmp_path.glob("isotop-*-py3-none-linux_*.whl")
    package = checkout / "bindings" / "python" / "isotop"
    expected = {f"isotop/{file.name}" for file in package.iterdir() if file.is_file()}
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert names == expected | {"isotop/libisotop.so.1"}
    with zipfile.ZipFile(wheel) as archive:
        info, = {name.split("/")[0] for name in archive.namelist() if ".dist-info/" in name}
        assert b"\nTag: py3-none-linux_" in archive.read(f"{info}/WHEEL")
        for name, digest, size in csv.reader(archive.read(f"{info}/RECORD").decode().splitlines()):
            content = archive.read(name)
            real = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            if name != f"{info}/RECORD":
                assert (digest, int(size)) == (f"sha256={real}", len(content))
    install(wheel)


def test_pip_install_from_git(checkout, install):
    install("--no-build-isolation", f"git+file://{checkout}",
            venv_flags=["--system-site-packages", "--without-pip"])
