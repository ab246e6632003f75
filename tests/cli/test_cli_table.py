"""The tables for people."""

import os
import re
import unicodedata

import pytest


def width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def test_the_busiest_process_comes_first(dump, named_child):
    idle = named_child(b"idle")
    busy = named_child(b"busy", then="while True: pass")
    lines = dump("--pid", idle.pid, busy.pid, "--sample-ms", "1000").stdout.splitlines()
    assert lines[0].split() == "PID USER STATE CPU% CHILD% RSS READ/s WRITE/s NAME COMMAND".split()
    assert [int(line.split()[0]) for line in lines[1:3]] == [busy.pid, idle.pid]
    assert re.fullmatch(r"[\d.]+M", lines[1].split()[5])
    assert lines[1].index("busy") == lines[0].index("NAME")
    assert lines[3].startswith("2 processes")


def test_who_has_this_port(dump, named_child):
    child = named_child(b"server", "import socket; s = socket.create_server(('127.0.0.1', 8125))")
    lines = dump("--tables", "sockets", "--where", "local_port = 8125").stdout.splitlines()
    assert len(lines) == 3
    assert lines[1].split()[:6] == ["tcp", "listen", "127.0.0.1", "8125", str(child.pid), "server"]


def test_unknown_values_have_marks_of_their_own(dump, snapshot):
    states = {row["pid"]: row["states"].get("io_rate") for row in snapshot("--demo")["processes"]}
    *lines, status = dump("--demo", "--columns", "pid,read_rate").stdout.splitlines()
    marks = {states[int(line.split()[0])]: line.split()[1] for line in lines[1:]}
    assert (marks["pending"], marks["unreadable"]) == ("...", "?")
    assert "... pending" in status and "? unreadable" in status and status.startswith("demo")


def test_a_total_that_lacks_a_member_says_so(dump):
    text = dump("--demo", "--group-by", "user", "--columns", "user,read_bytes").stdout
    assert re.search(r"^root +[\d.]+[KMG]\+$", text, re.M) and "+ at least" in text


def test_a_missing_source_is_in_the_status_line(dump):
    text = dump("--demand", "locations", "--geoip", "/no/such.mmdb").stdout
    assert re.search("locations is missing: .*/no/such.mmdb", text.splitlines()[-1])


def test_a_stalled_sampler_is_in_the_status_line(dump, stuck_source):
    text = dump(*stuck_source).stdout
    assert re.search("; incomplete.*sampler stalled: oom_kills$", text.splitlines()[-1])


def test_what_is_demanded_or_sorted_by_is_shown(dump):
    heading = dump("--demand", "oom", "--sort", "pss").stdout.splitlines()[1].split()
    assert {"PSS", "OOM_SCORE"} <= set(heading) and "USS" not in heading


def test_every_table_can_be_shown(dump, snapshot):
    for table in snapshot("--list-columns")["tables"]:
        assert len(dump("--demo", "--tables", table["name"]).stdout.splitlines()) >= 3


@pytest.mark.parametrize("locale, shown", [
    ("C.UTF-8", "\\x1b[2J\\x0a\\xff\u65e5\\xe2\\x80\\xae"),
    ("C", "\\x1b[2J\\x0a\\xff\\xe6\\x97\\xa5\\xe2\\x80\\xae"),
])
def test_a_hostile_name_is_inert(dump, named_child, locale, shown):
    child = named_child(b"\x1b[2J\n\xff" + "\u65e5\u202e".encode())
    text = dump("--pid", child.pid, "--columns", "name", env={"LC_ALL": locale}).stdout
    assert text.splitlines()[1] == shown


@pytest.mark.parametrize("columns", [3, 20, 41, 80, 133])
def test_rows_fit_the_width(dump, named_child, columns):
    named_child("\u65e5\u672c\u8a9e\u65e5\u672c".encode())
    text = dump("--columns", "name,pid,command,exe",
                env={"COLUMNS": str(columns), "LC_ALL": "C.UTF-8"}).stdout
    assert columns - 20 < max(width(line) for line in text.splitlines()[:-1]) <= columns


def test_a_long_name_does_not_push_the_command_off_the_screen(dump, named_child):
    child = named_child(b"fifteen-letters")
    heading = dump("--pid", child.pid, env={"COLUMNS": "70"}).stdout.splitlines()[0]
    assert heading.endswith(" COMMAND") and len(heading) <= 70


def test_only_the_default_view_opens_with_the_machine(dump, snapshot):
    system = snapshot("--demo")["system"]
    assert dump("--demo").stdout.startswith(
        f"load {system['load_1']:.2f}; CPU {system['cpu_busy_percent']:.0f}% of 400% busy, "
        f"{system['cpu_unattributed_percent']:.0f}% unattributed; memory 11G of 16G available\n")
    assert re.match(r"load [\d.]+; CPU \d+% of \d+00% busy, \d+% unattributed; memory \d",
                    dump("--sample-ms", "300").stdout)
    for flags in ["--columns", "pid"], ["--tables", "sockets"]:
        assert "load" not in dump("--demo", *flags).stdout


def test_the_last_line_names_nothing_that_was_not_asked_for(dump):
    for flags in ["-o", "pid,user"], ["--tables", "sockets", "--where", "local_port=1"]:
        assert re.fullmatch(r"\d+ processes", dump(*flags).stdout.splitlines()[-1])
    assert "missing" not in dump().stdout.splitlines()[-1]
    assert "chosen port" in dump("--tables", "sockets", "--set", "sockets.local_port=1").stdout


def test_the_last_line_names_the_capability_that_is_lacking(run, program):
    flags = [program, "-p", os.getpid(), "-o", "read_bytes,exe"]
    status = run("setpriv", "--bounding-set=-all", *flags).stdout.splitlines()[-1]
    assert "? unreadable" in status and "CAP_SYS_PTRACE" in status
    assert "CAP_" not in run(*flags).stdout


def test_rows_that_an_unreadable_value_keeps_out_are_told_of(run, program):
    def without_capabilities(*flags, **keywords):
        return run("setpriv", "--bounding-set=-all", program, "--sample-ms", "60", *flags,
                   **keywords)

    for text in ("--where read_bytes>1T", "--where fd_count>1M --where fd_count<1G",
                 "--where fd_count>1M --where read_bytes>1T", "--sort -net_send_rate --top 1"):
        flags = ["-o", "pid", *text.split()]
        assert without_capabilities(*flags).stdout.count("CAP_SYS_PTRACE") == 1
        assert "CAP_" not in without_capabilities("--name", "isotop-dump", *flags).stdout
        assert "CAP_" not in run(program, "--sample-ms", "60", *flags).stdout
    assert "CAP_" not in without_capabilities("-o", "pid", "--where", "rss>1T").stdout
    for column in "read_bytes", "fd_count":
        found = without_capabilities("--pids", "--where", f"{column}>1T", status=1)
        assert found.stderr.count("CAP_SYS_PTRACE") == 1
    assert without_capabilities("--pids", "--where", "pid=1").stderr == ""


def test_following_dates_each_table(dump):
    tables = dump("--demo", "--count", "2", env={"TZ": "UTC"}).stdout.split("\n\n")[:-1]
    assert [table.splitlines()[0] for table in tables] == ["2023-11-14 23:13:20 +0000",
                                                           "2023-11-14 23:13:21 +0000"]
