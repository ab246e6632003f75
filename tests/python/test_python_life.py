"""Nothing dangles, leaks or hangs: closing, threads, multiprocessing and a pre-fork server."""

import gc
import json
import multiprocessing
import os
import socket
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import isotop


def threads_and_descriptors():
    return {(kind, name) for kind in ("task", "fd") for name in os.listdir(f"/proc/self/{kind}")}


def test_a_row_outlives_its_snapshot_and_collector(run):
    code = """if True:
        import gc, isotop, os
        with isotop.Collector("oom") as collector:
            row = collector.settle(0).process(os.getpid())
        del collector
        gc.collect()
        print(row.name == open("/proc/self/comm").read().strip(), row.oom_score > 0)"""
    scribble_on_free = {**os.environ, "MALLOC_PERTURB_": "165"}
    assert run(sys.executable, "-c", code, env=scribble_on_free).stdout == "True True\n"


def test_a_snapshot_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        with isotop.Collector() as collector:
            snapshot = collector.sample()
        row = snapshot.process(os.getpid()).parent()
        pointer = weakref.ref(snapshot._pointer)
        del snapshot
        assert row.name and pointer() is not None
        del row
        assert pointer() is None
    finally:
        gc.enable()


def test_close_twice_and_use_after_close():
    collector = isotop.Collector()
    collector.sample()
    collector.close()
    collector.close()
    assert collector.closed and "closed" in repr(collector)
    for call in collector.sample, collector.refresh, collector.fileno, collector.__enter__:
        with pytest.raises(ValueError, match="closed"):
            call()


@pytest.mark.parametrize("closes", [True, False])
def test_threads_and_descriptors_go_with_the_collector(wait_until, closes):
    gc.collect()
    before = threads_and_descriptors()
    collector = isotop.Collector("oom")
    collector.refresh()
    assert {kind for kind, _ in threads_and_descriptors() - before} == {"task", "fd"}
    if closes:
        collector.close()
    else:
        del collector
    wait_until(lambda: threads_and_descriptors() <= before)


def test_exit_without_close(run):
    code = """if True:
        import atexit
        atexit.register(lambda: print(collector.sample().processes[0].pid))
        import isotop, threading
        collector = isotop.Collector("all", period_ms=1)
        def sample():
            while True:
                collector.sample().processes.column("name")
        threading.Thread(target=sample, daemon=True).start()
        collector.refresh()"""
    result = run(sys.executable, "-c", code)
    assert (result.stdout, result.stderr) == ("1\n", "")


def test_threads_share_a_collector_until_one_closes_it():
    collector = isotop.Collector(period_ms=1)
    all_are_busy = threading.Barrier(5)

    def work(demand):
        with pytest.raises(ValueError, match="closed"):
            for turn in range(10**9):
                collector.set_demand(demand)
                assert collector.sample().process(os.getpid()).ppid == os.getppid()
                if turn == 50:
                    all_are_busy.wait(60)

    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(work, demand) for demand in ["oom", ()] * 2]
        try:
            all_are_busy.wait(60)
        finally:
            collector.close()
    assert [result.result() for result in results] == [None] * 4


def test_python_runs_while_c_waits_and_close_lets_the_call_finish(wait_until):
    collector = isotop.Collector()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        before = set(os.listdir("/proc/self/task"))
        future = pool.submit(collector.settle, 2)
        # One thread makes the call, so a second is the library's.
        wait_until(lambda: len(set(os.listdir("/proc/self/task")) - before) > 1)
        collector.close()
        assert isotop.now_ns() < future.result().time_ns


def own_row(collector):
    collector.refresh()
    row = collector.sample().process(os.getpid())
    return {"pid": row.pid, "ppid": row.ppid, "oom": str(row.state_of("oom_score"))}


shared = None


def own_row_from_shared(_):
    return own_row(shared or isotop.Collector("oom"))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_while_the_parent_samples(monkeypatch, method):
    stop = threading.Event()
    with isotop.Collector(period_ms=1) as collector, ThreadPoolExecutor(1) as threads:
        def sample():
            while not stop.is_set():
                collector.sample()

        collector.set_demand("oom")
        monkeypatch.setitem(globals(), "shared", collector)
        sampling = threads.submit(sample)
        try:
            with multiprocessing.get_context(method).Pool(2, maxtasksperchild=1) as pool:
                rows = pool.map_async(own_row_from_shared, range(4), 1).get(120)
        finally:
            stop.set()
        sampling.result()
        assert [(row["ppid"], row["oom"]) for row in rows] == [(os.getpid(), "known")] * 4
        assert own_row(collector)["oom"] == "known"


def test_a_pre_fork_server():
    def serve():
        connection, _ = listener.accept()
        with connection, collector:
            answer = {**own_row(collector), "inherited": inherited.pid}
            connection.sendall(json.dumps(answer).encode())

    with isotop.Collector("oom") as collector, socket.create_server(("127.0.0.1", 0)) as listener:
        inherited = collector.sample().process(os.getpid())
        workers = [multiprocessing.get_context("fork").Process(target=serve) for _ in range(3)]
        answers = []
        for worker in workers:
            worker.start()
        for _ in workers:
            with socket.create_connection(listener.getsockname(), 60) as connection:
                answers.append(json.load(connection.makefile()))
        for worker in workers:
            worker.join(60)
            assert worker.exitcode == 0
            assert {"pid": worker.pid, "ppid": os.getpid(), "oom": "known",
                    "inherited": os.getpid()} in answers
        assert own_row(collector)["oom"] == "known"
