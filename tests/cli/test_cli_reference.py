"""What must keep up with the schema: the column reference, and the demo."""

import json
import sys


def test_the_column_reference_is_up_to_date(run, program, source_root):
    fresh = run(sys.executable, source_root / "tests/cli/column_reference.py", program).stdout
    current = (source_root / "docs/columns.md").read_text() == fresh
    assert current, ("docs/columns.md is out of date; run\n"
                     f"    python3 tests/cli/column_reference.py {program} >docs/columns.md")


def test_the_demo_says_what_it_is_and_repeats_itself(dump):
    text = dump("--demo", "--json", "--count", "2").stdout
    first, second = map(json.loads, text.splitlines())
    assert text == dump("--demo", "--json", "--count", "2").stdout
    assert first["demo"] and first["sources"] == [] and first["sampler"]["running"]
    assert second["time_unix"] == first["time_unix"] + 1
    assert "demo" in dump("--demo", "--csv").stderr


def test_the_demo_starts_no_thread_and_reads_no_kernel_file(run, program):
    trace = run("strace", "-f", "-e", "trace=%file,%process,%network", program, "--demo").stderr
    trace = trace.replace('readlink("/proc/self/exe"', "")  # The loader's own.
    assert "execve(" in trace
    for word in ("clone", "socket(", '"/proc', '"/sys'):
        assert word not in trace
