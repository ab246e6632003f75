"""Fixtures for the tests of isotop-dump."""

import json
import os

import pytest


@pytest.fixture(scope="session")
def program(build_root):
    return build_root / "cli" / "isotop-dump"


@pytest.fixture(scope="session")
def dump(run, program):
    """dump(*flags, **keywords): run isotop-dump with a short interval and ample patience."""
    def dump(*flags, **keywords):
        return run(program, "--sample-ms", "60", "--timeout", "120", *flags, **keywords)
    return dump


@pytest.fixture(scope="session")
def snapshot(dump):
    """snapshot(*flags): the parsed output of --json."""
    def snapshot(*flags, **keywords):
        return json.loads(dump("--json", *flags, **keywords).stdout)
    return snapshot


@pytest.fixture
def named_child(python_child):
    """named_child(name, setup): a sleeping process with these bytes for a name."""
    def named_child(name, setup="", **keywords):
        rename = f"os.write(os.open('/proc/self/comm', os.O_WRONLY), {name!r})"
        return python_child(f"{rename}\n{setup}", **keywords)
    return named_child


@pytest.fixture
def stuck_source(tmp_path):
    """Flags under which oom_kills never returns: it opens a FIFO that nobody writes to."""
    (tmp_path / "uptime").write_text("9.00 9.00\n")
    (tmp_path / "1").mkdir()
    (tmp_path / "1/stat").write_text("1 (a) S" + " 0" * 14 + " 20 0 1 0 5 0 0\n")
    os.mkfifo(tmp_path / "vmstat")
    return ["--proc-root", tmp_path, "--without", "all", "--demand", "oom_kills",
            "--set", "deadline_ms=50", "--timeout", "3"]
