"""What people bring from ps and pgrep."""

import json

import pytest

CHAIN = """
def fork(name):
    reader, writer = os.pipe()
    if os.fork():
        os.read(reader, 1)
        return None
    os.write(os.open('/proc/self/comm', os.O_WRONLY), name)
    return writer

def rest(writer):
    os.write(writer, b'.')
    sys.stdin.read()
    os._exit(0)
"""


def test_pids_are_those_of_pgrep(dump, run, named_child):
    wanted = [named_child(b"wanted").pid for _ in range(2)]
    named_child(b"other")
    text = dump("--pids", "--name", "wanted").stdout
    assert text == run("pgrep", "-x", "wanted").stdout == "".join(f"{pid}\n" for pid in wanted)


def test_pids_fail_with_none_and_never_find_the_command_itself(dump):
    result = dump("--pids", "--name", "isotop-dump", status=1)
    assert (result.stdout, result.stderr) == ("", "")


def test_a_process_with_several_rows_has_its_pid_once(dump, python_child):
    child = python_child("import socket\n"
                         "s = [socket.create_server((f'127.0.0.{n}', 8126)) for n in (1, 2)]")
    assert dump("--pids", "--tables", "sockets", "--where", "local_port=8126").stdout == \
        f"{child.pid}\n"


@pytest.mark.parametrize("flags", [["--pids"], ["--columns", "pid,user,rss,command"],
                                   ["-o", "%mem,etime"], ["--no-header", "-o", "pid"]])
def test_what_shows_no_rate_waits_for_no_interval(run, program, flags):
    assert run(program, "--sample-ms", "86400000", *flags, timeout=120).stdout


def test_no_header_leaves_only_rows(dump):
    flags = ["--demo", "--columns", "name", "--sort", "pid"]
    rows = dump(*flags).stdout.splitlines()[1:-1]
    assert dump(*flags, "--no-header", "--count", "1").stdout.splitlines() == rows
    assert dump(*flags, "--no-header", "--csv").stdout.splitlines()[0] == '"systemd"'


def test_the_words_of_ps_give_its_values(dump, run, named_child):
    pid = named_child(b"subject", "big = b'x' * 200_000_000; os.nice(3)").pid
    words = "pid=,comm=,ni=,nlwp=,pgid=,sid=,%mem="
    theirs = run("ps", "-p", pid, "-o", words).stdout.split()
    for flags in (["-p", pid, "-u", "root", "-o", words], [f"-p{pid}", f"-o{words}"]):
        ours = dump(*flags).stdout.split()
        assert ours[:-1] == theirs[:-1] and abs(float(ours[-1]) - float(theirs[-1])) < 0.11

    before = int(run("ps", "-p", 1, "-o", "etimes=").stdout)
    row, = json.loads(dump("--json", "-p", 1, "-o", "etime,%CPU,cmd,args").stdout)["processes"]
    after = int(run("ps", "-p", 1, "-o", "etimes=").stdout)
    assert before - 1 <= row["elapsed_seconds"] <= after + 1
    assert list(row)[:3] == ["elapsed_seconds", "cpu_percent", "command"]


def test_a_computed_column_filters_sorts_and_adds_up(snapshot):
    whole = snapshot("--demo")
    total = whole["system"]["memory_total_bytes"]
    large = sorted((row for row in whole["processes"] if row["rss_bytes"] > total / 100),
                   key=lambda row: -row["rss_bytes"])
    rows = snapshot("--demo", "--where", "%mem>1", "--sort", "-%mem")["processes"]
    assert [row["pid"] for row in rows] == [row["pid"] for row in large] != []
    groups = snapshot("--demo", "--group-by", "user", "-o", "%mem,rss")["groups"]
    assert [row["memory_percent"] for row in groups] == \
        pytest.approx([100 * row["rss_bytes"] / total for row in groups])
    assert "memory_percent" not in whole["processes"][0]


def test_the_forest_has_each_child_below_its_parent(dump, named_child):
    root = named_child(b"root", CHAIN + """
if first := fork(b'first'):
    for name in (b'b', b'a'):
        if leaf := fork(name):
            rest(leaf)
    rest(first)
if second := fork(b'second'):
    if leaf := fork(b'c'):
        rest(leaf)
    rest(second)""")

    def tree(*flags):
        return dump("--tree", root.pid, "--forest", "-o", "comm=", *flags).stdout.splitlines()

    assert tree() == ["root", "|-first", "| |-b", "| `-a", "`-second", "  `-c"]
    assert tree("--sort", "name:desc") == ["root", "|-second", "| `-c", "`-first", "  |-b", "  `-a"]
    assert tree("--where", "name!=first") == ["root", "`-second", "  `-c", "b", "a"]


def test_a_deep_chain_and_a_loop_lose_no_process(dump, tmp_path):
    parents = {pid: pid - 1 for pid in range(1, 41)} | {50: 51, 51: 50, 52: 52}
    (tmp_path / "uptime").write_text("9.00 9.00\n")
    for pid, parent in parents.items():
        (tmp_path / str(pid)).mkdir()
        (tmp_path / f"{pid}/stat").write_text(f"{pid} (p) S {parent}{' 0' * 13} 20 0 1 0 5 0 0\n")
    lines = dump("--proc-root", tmp_path, "--forest", "-o", "pid=,comm=").stdout.splitlines()
    assert [int(line.split()[0]) for line in lines] == list(parents)
    assert [line.split()[1:] for line in lines[-4:]] == [["(+7)", "p"], ["p"], ["`-p"], ["p"]]


def test_following_reads_the_memory_of_those_picked(spawn, program, named_child, wait_until):
    first = named_child(b"small")
    named_child(b"large", "big = b'x' * 50_000_000")
    child = spawn(program, "--json", "--follow", "--sample-ms", "200", "--name", "small", "-o",
                  "pid,pss", "--set", "memory_detail.processes=1", stdout=-1)

    def known():
        rows = json.loads(child.stdout.readline())["processes"]
        return [row["pid"] for row in rows if row["pss_bytes"]]

    assert known() == [first.pid]
    second = named_child(b"small")
    wait_until(lambda: known() == [first.pid, second.pid])
