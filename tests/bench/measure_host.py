"""Machines as monitors find them: threads, connections and namespaces, at one sample a second."""

from typing import Optional

from harness import (Bench, Contender, Measure, column, heading, path_name, timed_program,
                     timed_tool)

HOST_PROCESSES = 440
HOST_SOCKETS = 12050
PROXY_PORT = 8000  # A listener, and the 600 connections that it has accepted.
DATABASE_PROCESSES = 300
ONLY_COMMANDS = ("without=all", "demand=commands")


def against_libproc2(bench: Bench, kind: str, size: int, least: dict[str, int],
                     goals: dict[tuple[str, str], float], on_disk: bool = False,
                     floor: Optional[Contender] = None) -> None:
    """`goals` are by sources and frame path."""
    rows: dict[str, tuple[Contender, Optional[float]]] = {}
    for path in bench.main_paths:
        rows[f"processes and commands, {path_name(path)}"] = (
            bench.steady(1000, f"frame_path={path}", *ONLY_COMMANDS, processes=size),
            goals.get(("commands", path)))
    for path in bench.main_paths:
        rows[f"default sources, {path_name(path)}"] = (
            bench.steady(1000, f"frame_path={path}", processes=size, **least),
            goals.get(("default", path)))
    if floor:
        rows["  its floor"] = (floor, None)
    contenders = {what: contender for what, (contender, _) in rows.items()}
    with bench.crowd(kind, size, on_disk):
        results = bench.race(contenders | {"libproc2": bench.libproc2(1000, size)})
    for what, (_, goal) in rows.items():
        bench.report(what, column(results[what], "cpu_ms"), column(results["libproc2"], "cpu_ms"),
                     at_least=goal)


def measure_host(bench: Bench) -> None:
    """the headline: a container host, against libproc2"""
    heading("A container host: all threads' CPU at one sample a second", "isotop", "libproc2")
    against_libproc2(bench, "host", HOST_PROCESSES,
                     {"sockets": HOST_SOCKETS, "files": 17 * HOST_PROCESSES},
                     {("commands", "bpf"): 5, ("commands", "cpuclock"): 1.5,
                      ("default", "bpf"): 0.8, ("default", "cpuclock"): 0.5},
                     floor=bench.cycle_floor(processes=HOST_PROCESSES, files=16 * HOST_PROCESSES,
                                             sockets=12000))


def measure_question(bench: Bench) -> None:
    """one answer from isotop-dump on that host, against ps and ss"""
    heading("One question on a container host: wall time", "isotop", "peer")
    questions = [
        ("all processes, ps", 1, HOST_PROCESSES, ["--columns", "pid,user,rss,command"],
         ["ps", "-eo", "pid,user,rss,args"]),
        ("who has a port, ss", 1.5, 601,
         ["--tables", "sockets", "--where", f"local_port={PROXY_PORT}"],
         ["ss", "-tuanp", "sport", "=", str(PROXY_PORT)]),
    ]
    with bench.crowd("host", HOST_PROCESSES):
        for what, goal, lines, flags, peer in questions:
            results = bench.race({"isotop": timed_tool([bench.isotop_dump, *flags], lines, 3),
                                  "peer": timed_tool(peer, lines, 3)})
            bench.report(what, column(results["isotop"], "pass_ms"),
                         column(results["peer"], "pass_ms"), at_least=goal)


def measure_database(bench: Bench) -> None:
    """a busy database server: files on disk, and connections that come and go"""
    heading("A database server: all threads' CPU at one sample a second", "isotop", "libproc2")
    against_libproc2(bench, "database", DATABASE_PROCESSES,
                     {"sockets": 18 * DATABASE_PROCESSES, "files": 40 * DATABASE_PROCESSES}, {},
                     on_disk=True)


def measure_namespaces(bench: Bench) -> None:
    """what 200 empty network namespaces add to the scan of 25,000 connections"""
    heading("A cycle of `sockets` over 25,000 connections: CPU, by empty namespaces", "0", "200")
    command = [bench.program("sample"), "refresh", str(5 * bench.cycles), "without=all",
               "demand=sockets"]
    contenders = {
        "with the right to enter them": timed_program(command, sockets=50000),
        "without it": timed_program(["setpriv", "--bounding-set=-sys_admin", *command],
                                    sockets=50000),
    }
    # The same connections stay throughout, so that only the namespaces differ.
    with bench.crowd("connections", 25):
        results = bench.race_crowds([("idle", 200, contenders), ("namespaces", 200, contenders)])
    for what in contenders:
        bench.report(what, column(results[0][what], "cycle_ms"),
                     column(results[1][what], "cycle_ms"), at_most=1.25)


MEASURES = {
    "host": Measure(measure_host),
    "question": Measure(measure_question),
    "database": Measure(measure_database),
    "namespaces": Measure(measure_namespaces),
}
