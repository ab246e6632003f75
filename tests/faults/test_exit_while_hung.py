"""Python and the command line end normally while one of their reads hangs in the kernel."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.environ.get("ISOTOP_SANDBOX") != "root",
                                reason="needs root: to open /dev/fuse")

SCRIPT = """
import isotop
collector = isotop.Collector(demand={"softirqs"}, deadline_ms=200)
while "softirqs" not in collector.sample().sampler.status:
    collector.refresh()
"""


@pytest.fixture(autouse=True)
def hung_softirqs(build_root, spawn):
    helper = spawn(build_root / "tests/faults/hang_file", "/proc/softirqs",
                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert helper.stdout.readline() == b"ready\n"
    yield
    helper.stdin.close()
    assert helper.wait() == 0


@pytest.mark.parametrize("ending", ["", "collector.close()"])
def test_python_exits(run, ending):
    result = run(sys.executable, "-c", SCRIPT + ending + "\nprint('done')", timeout=60)
    assert (result.stdout, result.stderr) == ("done\n", "")


def test_command_line_gives_what_it_has(run, build_root):
    result = run(build_root / "cli/isotop-dump", "--json", "--demand", "softirqs", "--timeout", 2,
                 "--sample-ms", 60, "--set", "deadline_ms=200", timeout=60)
    snapshot = json.loads(result.stdout)
    assert not snapshot["complete"]
    assert "softirqs" in snapshot["sampler"]["status"]
    assert os.getpid() in [process["pid"] for process in snapshot["processes"]]
