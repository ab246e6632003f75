"""Flags as people type them, bad input, and the help that comes with the program."""

import json
import re
import shlex

import pytest


@pytest.mark.parametrize("flags, words", [
    (["--jsn"], ["'--jsn'", "did you mean '--json'"]),
    (["-x"], ["'-x'", "--help"]),
    (["nginx"], ["--name nginx"]),
    (["--pids", "12"], ["--pid 12"]),
    (["json"], ["did you mean '--json'"]),
    (["-p"], ["--pid needs a value"]),
    (["-o", "pid=ID"], ["'pid=ID'", "heading"]),
    (["--columns", "local_port"], ["'local_port'", "--tables sockets"]),
    (["--tables", "sockets", "--sort", "rss"], ["'rss'", "--tables processes"]),
    (["--tables", "sockets", "-o", "cmd"], ["'cmd'", "--tables processes"]),
    (["--tables", "sockets", "--where", "port=80"], ["did you mean 'local_port'"]),
    (["--columns", "zzzz"], ["'zzzz'", "--list-columns"]),
    (["--group-by", "%mem"], ["memory_percent", "measurement"]),
    (["--forest", "--tables", "sockets"], ["--forest", "'processes'"]),
    (["--forest", "--group-by", "user"], ["--forest", "groups"]),
    (["--pids", "--json"], ["--pids", "--json"]),
    (["--pids", "--tables", "cpus"], ["--pids", "'cpus'"]),
    (["--no-header", "--json"], ["--no-header", "--json"]),
    (["sockets"], ["'sockets'", "--tables"]),
    (["--json=yes"], ["--json", "'yes'"]),
    (["--tables"], ["--tables needs a value"]),
    (["--sort", "--json"], ["--sort needs a value"]),
    (["--pid", ""], ["--pid needs a value"]),
    (["--demand", "oom,thraeds"], ["'thraeds'", "did you mean 'threads'", "sockets"]),
    (["--without", "nothing"], ["'nothing'", "sockets"]),
    (["--tables", "socket"], ["'socket'", "did you mean 'sockets'", "processes"]),
    (["--columns", "pid,comand"], ["'comand'", "did you mean 'command'", "ppid"]),
    (["--sort", "rs"], ["'rs'", "did you mean 'rss_bytes'"]),
    (["--sort", "rss:up"], ["rss:up", "asc"]),
    (["--group-by", "rss"], ["rss_bytes", "measurement"]),
    (["--group-by", "name", "--sort", "nice"], ["'nice'", "members"]),
    (["--where", "pid"], ["'pid'", "condition"]),
    (["--where", "pid=one"], ["'one'", "number"]),
    (["--where", "pid=yes"], ["'yes'", "number"]),
    (["--where", "rss>false"], ["'false'", "number"]),
    (["--tables", "files", "--where", "deleted=7"], ["deleted", "'7'", "yes, no"]),
    (["--tables", "files", "--where", "deleted=1k"], ["deleted", "'1k'", "yes, no"]),
    (["--top", "0"], ["--top", "'0'"]),
    (["--count", "3x"], ["--count", "'3x'"]),
    (["--count", "1.5"], ["--count", "'1.5'"]),
    (["--sample-ms", "-5"], ["--sample-ms", "'-5'"]),
    (["--sample-ms", "99999999999999999999"], ["--sample-ms", "99999"]),
    (["--period-ms", "soon"], ["--period-ms", "'soon'"]),
    (["--timeout", "nan"], ["--timeout", "'nan'"]),
    (["--timeout", "1,5"], ["--timeout", "'1,5'"]),
    (["--pid", "1,two"], ["--pid", "two"]),
    (["--frame-path", "fast"], ["'fast'", "cpuclock"]),
    (["--set", "period_ms"], ["'period_ms'", "KEY=VALUE"]),
    (["--set", "perod_ms=5"], ["'perod_ms'", "did you mean 'period_ms'"]),
    (["--period-ms", "5", "--set", "Period-MS=6"], ["--period-ms", "--set Period-MS=6"]),
    (["--set", "frame_path=auto", "--frame-path", "procfs"], ["--frame-path", "--set frame_path"]),
    (["--set", "scope.pids="], ["--pid needs a value"]),
    (["--set", "demands=oom"], ["'demands'", "did you mean 'demand'"]),
    (["--proc-root", "/etc"], ["--proc-root", "'/etc'"]),
    (["--proc-root", "/no/such/folder"], ["'/no/such/folder'"]),
    (["--json", "--csv"], ["--json", "--csv"]),
    (["--csv", "--tables", "cpus,system"], ["one table"]),
    (["--prometheus", "--tables", "sockets"], ["--group-by"]),
    (["--events", "--tables", "cpus"], ["life_events"]),
    (["--events", "--user", "root", "--demo", "--count", "1"], ["--events", "--user"]),
    (["--tables", "cgroups", "--name", "sh"], ["--name", "'cgroups'", "where"]),
    (["--tables", "cpus", "--user", "root"], ["--user", "'cpus'"]),
    (["--tables", "sockets", "--without", "sockets"], ["'sockets' is switched off"]),
    (["--tables", "\033[2J"], ["'\\x1b[2J'"]),
])
def test_bad_input_is_named(dump, flags, words):
    result = dump(*flags, status=2)
    assert result.stdout == ""
    assert result.stderr.startswith("isotop-dump: ") and result.stderr.count("\n") == 1
    assert result.stderr.count(",") < 40
    for word in words:
        assert word in result.stderr


NO_PID = 2**31 - 1


@pytest.mark.parametrize("flag, word, message", [
    ("--pid", NO_PID, f"no process has the pid '{NO_PID}'"),
    ("--tree", NO_PID, f"no process has the pid '{NO_PID}'"),
    ("--user", "no-such-user", "there is no user 'no-such-user'"),
])
def test_a_pid_or_user_that_does_not_exist_is_named(dump, run, program, flag, word, message):
    message = f"isotop-dump: {message}\n"
    alone = dump("--json", flag, word, status=1)
    assert alone.stderr == message and json.loads(alone.stdout)["processes"] == []

    beside = dump("--json", flag, word, "root" if flag == "--user" else 1)
    assert beside.stderr == message and json.loads(beside.stdout)["processes"][0]["pid"] == 1

    for count in (1, 3):
        counted = dump("--json", flag, word, "--count", count, status=1)
        assert counted.stderr == message
        assert [json.loads(row)["processes"] for row in counted.stdout.splitlines()] == [[]] * count

    endless = run("bash", "-o", "pipefail", "-c", '"$@" | head -n 3', "bash", program, "--json",
                  "--follow", "--sample-ms", "60", flag, word)
    assert endless.stderr == message and len(endless.stdout.splitlines()) == 3


@pytest.mark.parametrize("flags", [["nobody"], ["ROOT"], ["54321"], ["zz*"], ["demo", "--demo"]])
def test_a_user_who_may_exist_gets_no_warning(dump, flags):
    assert dump("--user", *flags).stderr == ""


def test_a_collector_that_cannot_start_says_why(dump):
    assert "/no/such/cgroup" in dump("--set", "scope.cgroup=/no/such/cgroup", status=1).stderr


@pytest.mark.parametrize("flags", [
    ["--demand", "Threads, oom-kills"],
    ["--demand", "Threads,", "oom-kills"],
    ["--demand=threads", "--demand", " OOM_KILLS "],
    ["--demand", "threads", "--set", "demand=oom_kills"],
    ["--set", "DEMAND=threads", "--set", "period_ms=50", "--set=demand=oom_kills"],
    ["--demand", "threads,oom_kills", "--set", "without="],
])
def test_lists_are_taken_as_typed(snapshot, flags):
    assert sorted(snapshot(*flags)["sources"]) == ["oom_kills", "threads"]


@pytest.mark.parametrize("truth, words", [(True, "yes TRUE 1"), (False, "No false 0")])
def test_truth_is_taken_as_any_output_writes_it(snapshot, truth, words):
    wanted = [row for row in snapshot("--demo")["files"] if row["deleted"] is truth]
    assert wanted
    for word in words.split():
        found = snapshot("--demo", "--tables", "files", "--where", f"deleted={word}")
        assert found["files"] == wanted


def test_case_counts_for_where_but_not_for_name_and_user(snapshot, named_child):
    small, capital = named_child(b"twin").pid, named_child(b"Twin").pid

    def pids(*flags):
        return [row["pid"] for row in snapshot("--pid", small, capital, *flags)["processes"]]

    assert pids("--where", "name=twin") == [small]
    assert pids("--where", "name=T*") == [capital]
    assert pids("--name", "TWIN") == pids("--user", "ROOT") == [small, capital]


def test_pids_are_taken_as_typed(snapshot, python_child):
    pids = [python_child().pid, python_child().pid]
    for words in ([f"{pids[0]} {pids[1]}"], pids, [f"{pids[0]},", pids[1]]):
        assert [row["pid"] for row in snapshot("--pid", *words)["processes"]] == pids


def test_set_adds_to_the_flag_for_the_same_list(dump, python_child):
    child = python_child()
    result = dump("--json", "--pid", 1, "--set", f"scope.pids={child.pid}",
                  "--set", "without=cgroups", "--without", "sockets")
    document = json.loads(result.stdout)
    assert result.stderr == "" and [row["pid"] for row in document["processes"]] == [1, child.pid]
    assert "files" in document and not {"sockets", "cgroups"} & set(document)


@pytest.fixture(scope="module")
def described(dump):
    """The table of flags, as the help gives it: each with its short form and its value."""
    flags = re.findall(r"^  ((?:-\w, )?--[a-z-]+(?: [A-Z,=:]+(?= ))?)", dump("--help").stdout, re.M)
    assert len(flags) > 40
    return flags


def test_the_man_page_has_the_flags_of_the_help(run, source_root, described):
    page = run("man", "--warnings", "-l", source_root / "cli/isotop-dump.1",
               env={"PATH": "/usr/bin:/bin", "MANWIDTH": "500"})
    entries = re.findall(r"^ {7}((?:-\w, )?--[a-z-]+(?: [A-Z,=:]+(?=\s))?)", page.stdout, re.M)
    assert page.stderr == "" and sorted(entries) == sorted(described)


def test_the_manual_has_the_flags_of_the_help(source_root, described):
    text = (source_root / "docs/cli.md").read_text()
    cells = " ".join(re.findall(r"^\| (`-[-a-z].*?) \|", text, re.M))
    assert sorted(re.findall("`(.*?)`", cells)) == sorted(described)


def test_the_completion_has_the_flags_of_the_help(run, program, source_root, described):
    names = {re.search("--[a-z-]+", flag)[0] for flag in described}
    script = source_root / "cli/isotop-dump.bash"
    offered = run("bash", "-c", 'source "$0"; _isotop_dump "$1" - x; echo "${COMPREPLY[@]}"',
                  script, program).stdout.split()
    assert set(offered) == names
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", script.read_text())) <= names


def test_the_help_fits_80_columns_and_its_descriptions_line_up(dump):
    text = dump("--help").stdout
    assert max(map(len, text.splitlines())) <= 80
    starts = re.findall(r"^  -.*? (?=[A-Z][a-z]|auto)", text, re.M)
    assert len(starts) > 40 and len(set(map(len, starts))) == 1


def test_the_help_ends_with_examples_that_work_and_the_tables(dump, snapshot, tmp_path):
    examples, tables = dump("--help").stdout.partition("\nExamples:\n")[2].split("\n\n")
    assert tables.split("\n", 1)[1].split() == \
        [table["name"] for table in snapshot("--list-columns")["tables"]]
    with open(tmp_path / "held", "w"):
        for line in examples.replace("/mnt", str(tmp_path / "held")).splitlines():
            assert dump(*shlex.split(line, comments=True)[1:], "--count", "1").stdout


@pytest.mark.parametrize("before, word, expected", [
    ("isotop-dump", "--prom", ["--prometheus"]),
    ("--tables", "system,sock", ["system,sockets"]),
    ("--demand", "oom", ["oom", "oom_kills"]),
    ("--sort", "rss_b", ["rss_bytes"]),
    ("-o", "pid,rss_b", ["pid,rss_bytes"]),
    ("--group-by", "us", ["user"]),
    ("--top", "", []),
    ("--set", "period", ["period_ms="]),
])
def test_bash_completes(run, program, source_root, before, word, expected):
    script = 'source "$0"; _isotop_dump "$@"; echo "${COMPREPLY[@]}"'
    result = run("bash", "-c", script, source_root / "cli/isotop-dump.bash", program, word, before)
    assert sorted(result.stdout.split()) == expected


def test_the_example_unit_is_valid_and_its_command_works(run, program, source_root, tmp_path):
    unit = (source_root / "cli/isotop-textfile.service").read_text()
    unit = unit.replace("/usr/local/bin/isotop-dump", str(program))
    unit = unit.replace("/var/lib/prometheus/node-exporter", str(tmp_path))
    (tmp_path / "isotop-textfile.service").write_text(unit)
    verdict = run("systemd-analyze", "verify", tmp_path / "isotop-textfile.service")
    assert "isotop" not in verdict.stderr

    command = re.search(r"^ExecStart=(.*)", unit.replace("\\\n", ""), re.M)[1]
    run(*command.split(), "--count", "1", "--sample-ms", "60")
    assert "isotop_totals_rss_bytes{" in (tmp_path / "isotop.prom").read_text()
