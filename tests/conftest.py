"""Fixtures for every pytest file. `./dev test python` builds first and sets the environment."""

import os
import pathlib
import subprocess
import sys
import time

import pytest


def pytest_configure(config):
    for name in ("ISOTOP_BUILD", "ISOTOP_SANDBOX"):
        if not os.environ.get(name):
            raise pytest.UsageError(f"{name} is not set: run these tests with ./dev test python")


@pytest.fixture(scope="session")
def source_root():
    """The top of the checkout."""
    return pathlib.Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_root():
    """The meson build under test."""
    return pathlib.Path(os.environ["ISOTOP_BUILD"]).resolve()


@pytest.fixture(scope="session")
def run():
    """run(*command, status=0, **keywords): run to its end, check the status, return the result."""
    def run(*command, status=0, timeout=300, **keywords):
        result = subprocess.run([str(word) for word in command], capture_output=True,
                                encoding="utf-8", timeout=timeout, **keywords)
        assert result.returncode == status, f"{command}\n{result.stdout}\n{result.stderr}"
        return result
    return run


@pytest.fixture(scope="session")
def wait_until():
    """wait_until(condition): call it until it returns something true, and return that."""
    def wait_until(condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
            time.sleep(0.02)
        return result
    return wait_until


@pytest.fixture
def spawn():
    """spawn(*command, **keywords): a Popen that is killed and reaped when the test ends."""
    children = []

    def spawn(*command, **keywords):
        children.append(subprocess.Popen([str(word) for word in command], **keywords))
        return children[-1]

    yield spawn
    for child in children:
        with child:
            child.kill()


@pytest.fixture
def python_child(spawn):
    """python_child(setup, then): a process that has run the code `setup`, and now runs `then`."""
    def python_child(setup="", then="sys.stdin.read()"):
        code = f"import os, sys\n{setup}\nprint('ready', flush=True)\n{then}"
        child = spawn(sys.executable, "-c", code, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert child.stdout.readline() == b"ready\n"
        return child
    return python_child
