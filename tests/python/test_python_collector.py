"""The collector: options, errors, signals and the library that is loaded."""

import errno
import os
import select
import signal
import sys

import pytest

import isotop


def test_snapshot_is_complete_and_has_rates(python_child):
    spinner = python_child(then="while True: pass")
    snapshot = isotop.snapshot(demand={"oom"}, interval=0.5)
    assert snapshot.complete and snapshot.sources == ["oom"]
    assert snapshot.status_of("oom").state == "active"
    assert 0 < snapshot.process(spinner.pid).cpu_percent < 110
    assert snapshot.system.process_count == len(snapshot.processes)
    assert len(snapshot.cpus) == os.sysconf("SC_NPROCESSORS_ONLN")


def test_demand_comes_and_goes():
    with isotop.Collector() as collector:
        assert collector.sample().status_of("oom") is None
        collector.set_demand(" OOM, ")
        collector.refresh()
        assert collector.sample().process(os.getpid()).oom_score > 0
        collector.set_demand(())
        collector.refresh()
        assert collector.sample().sources == []


def test_demand_all_turns_every_source_on():
    with isotop.Collector("all") as collector:
        assert set(collector.sample().source_status.column("name")) == set(isotop.schema.sources)


def test_options_take_python_values(python_child):
    child = python_child()
    with isotop.Collector(scope_tree=child.pid, frame_path="procfs", without={"all"},
                          sys_root=None, **{"scope.pids": None}) as collector:
        snapshot = collector.sample()
    assert snapshot.processes.column("pid") == [child.pid]
    assert snapshot.sampler.frame_path == "procfs"
    assert len(snapshot.source_status) == 0


@pytest.mark.parametrize("arguments, number, words", [
    ({"demand": {"oom", "ooom"}}, errno.EINVAL, "'ooom'.*oom"),
    ({"perod_ms": 5}, errno.ENOENT, "'perod_ms'.*period_ms"),
    ({"perod_ms": None}, errno.ENOENT, "'perod_ms'"),
    ({"period_ms": 0.5}, errno.EINVAL, "period_ms: '0.5'"),
    ({"proc_root": "/proc\0/x"}, errno.EINVAL, "proc_root.*NUL"),
    ({"scope_pids": []}, errno.EINVAL, "scope.pids.*empty"),
])
def test_a_bad_option_is_named(arguments, number, words):
    with pytest.raises(OSError, match=words) as caught:
        isotop.Collector(**arguments)
    assert caught.value.errno == number and isinstance(caught.value, ValueError)


def test_a_folder_that_is_no_proc_root_is_named(tmp_path):
    with pytest.raises(isotop.OptionError, match=str(tmp_path)):
        isotop.snapshot(proc_root=tmp_path)


def test_a_rejected_demand_changes_nothing():
    with isotop.Collector("oom") as collector:
        with pytest.raises(isotop.OptionError, match="'nothing'"):
            collector.set_demand("nothing")
        assert collector.sample().status_of("oom") is not None


@pytest.mark.parametrize("seconds", [-1, float("nan")])
def test_a_bad_time_is_named(seconds):
    with pytest.raises(ValueError, match="interval"):
        isotop.snapshot(interval=seconds)
    with pytest.raises(ValueError, match="timeout"):
        isotop.snapshot(timeout=seconds)


def test_running_out_of_descriptors_is_an_oserror(run):
    code = """if True:
        import isotop, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        try:
            isotop.Collector()
        except OSError as error:
            print(error.errno, error.strerror)"""
    number, words = run(sys.executable, "-c", code).stdout.split(" ", 1)
    assert int(number) == errno.EMFILE and "/proc" in words


def test_select_sees_the_end_of_a_cycle():
    with isotop.Collector("oom", period_ms=50) as collector:
        collector.sample()
        assert select.select([collector], [], [], 60)[0] == [collector]
        assert collector.sample().sampler.last_cycle_seconds is not None


def test_a_fast_timer_does_not_starve_a_snapshot():
    rings = []
    signal.signal(signal.SIGALRM, lambda *_: rings.append(1))
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    try:
        assert isotop.snapshot(interval=0.3).complete
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    assert rings and signal.SIGALRM not in signal.pthread_sigmask(signal.SIG_BLOCK, ())


def test_ctrl_c_ends_a_long_snapshot(python_child, wait_until):
    child = python_child("import isotop, signal\n"
                         "signal.signal(signal.SIGINT, signal.default_int_handler)",
                         then="isotop.snapshot(interval=3600)")
    wait_until(lambda: len(os.listdir(f"/proc/{child.pid}/task")) > 1)
    wait_until(lambda: child.send_signal(signal.SIGINT) or child.poll() is not None)
    assert child.returncode == -signal.SIGINT


@pytest.mark.parametrize("call", [
    "isotop.snapshot(interval=0, timeout=None, **options)",
    "isotop.Collector(**options).refresh(None)",
    "b = isotop.Background(**options); b.publish([(1, 5)], isotop.now_ns()); b.refresh(None)",
])
def test_one_ctrl_c_ends_the_wait_for_a_stuck_scan(python_child, tmp_path, call):
    (tmp_path / "uptime").write_text("9.00 9.00\n")
    (tmp_path / "1").mkdir()
    (tmp_path / "1/stat").write_text("1 (a) S" + " 0" * 14 + " 20 0 1 0 5 0 0\n")
    os.mkfifo(tmp_path / "1/oom_score")
    options = {"proc_root": str(tmp_path), "without": "all", "demand": "oom", "deadline_ms": 600000}
    child = python_child(f"import isotop, signal\noptions = {options!r}\n"
                         "signal.signal(signal.SIGINT, signal.default_int_handler)", then=call)
    with open(tmp_path / "1/oom_score", "w"):  # Returns once the scan has opened the other end.
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT


def test_a_signal_handler_can_sample_in_the_middle_of_a_sample(run):
    code = """if True:
        import isotop, signal
        collector = isotop.Collector(without="all")
        taken = []
        def ring(*_):
            taken.append(collector.sample())
            signal.setitimer(signal.ITIMER_REAL, 0.005 if len(taken) < 50 else 0)
        signal.signal(signal.SIGALRM, ring)
        ring()
        while len(taken) < 50:
            collector.sample()"""
    run(sys.executable, "-c", code, timeout=60)


def test_a_library_that_cannot_be_loaded_is_named(run, tmp_path):
    environment = {**os.environ, "ISOTOP_LIBRARY": str(tmp_path / "absent.so")}
    error = run(sys.executable, "-c", "import isotop", env=environment, status=1).stderr
    assert "ImportError: cannot load libisotop" in error and "absent.so" in error


def test_the_library_is_found_by_its_soname(run, build_root):
    environment = {**os.environ, "ISOTOP_LIBRARY": "", "LD_LIBRARY_PATH": str(build_root / "lib")}
    code = "import isotop; print(open('/proc/self/maps').read())"
    assert str(build_root) in run(sys.executable, "-c", code, env=environment).stdout
