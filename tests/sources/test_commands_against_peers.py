"""What `commands` says of children, through isotop-dump and against ps."""

import json
import os
import shutil

import pytest


@pytest.fixture
def dump(run, build_root):
    def dump(*flags):
        program = build_root / "cli" / "isotop-dump"
        result = run(program, "--json", "--sample-ms", 60, "--timeout", 120, *flags)
        return json.loads(result.stdout)
    return dump


def test_a_long_name_picks_one_of_two_that_the_kernel_cuts_alike(dump, spawn, tmp_path):
    shutil.copy(shutil.which("sleep"), tmp_path / "telemetry-collector-eu")
    (tmp_path / "telemetry-collector-us").symlink_to("telemetry-collector-eu")
    pids = {name: spawn(tmp_path / name, 999).pid
            for name in ("telemetry-collector-eu", "telemetry-collector-us")}

    for name, pid in pids.items():
        rows = dump("--name", name)["processes"]
        assert [(row["pid"], row["program"]) for row in rows] == [(pid, name)]


def test_users_with_no_name_are_numbers_as_in_ps(dump, spawn, run):
    if os.getuid() != 0:
        pytest.skip("needs root to become another user")
    pids = [spawn("sleep", 999, user=uid, cwd="/").pid for uid in (54321, 54322)]
    theirs = [run("ps", "-o", "user=", "-p", pid).stdout.strip() for pid in pids]

    assert [row["user"] for row in dump("--name", "sleep")["processes"]] == theirs
    groups = dump("--name", "sleep", "--group-by", "user")["groups"]
    assert [row["user"] for row in groups] == theirs
    assert [row["pid"] for row in dump("--user", theirs[0])["processes"]] == pids[:1]
    assert [row["pid"] for row in dump("--where", f"user={theirs[1]}")["processes"]] == pids[1:]
