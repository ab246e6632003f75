"""--prometheus, checked by promtool, and carried by node_exporter into Prometheus."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request

import pytest

# The sandbox has a loopback of its own, so these are free.
EXPORTER = "127.0.0.1:19100"
SERVER = "127.0.0.1:19090"

HOSTILE = [b'a"} 1\nb{\\', b"cut\xc3", b"cut\xc4", "cut\ufffdc3".encode()]
ALL_KEYED = "system,cgroups,cpus,gpus,interrupts,softirqs,processes,threads"


def tool(name):
    unpacked = pathlib.Path(os.environ.get("ISOTOP_PACKAGES", "/"), "usr/bin")
    return shutil.which(name, path=unpacked) or shutil.which(name) or pytest.fail(f"no {name}")


def series(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series is repeated"
    return {name: float(value) for name, value in pairs}


@pytest.mark.parametrize("flags", [
    ["--demand", "all", "--group-by", "name"],
    ["--tables", ALL_KEYED],
    ["--totals-by", "name", "--total", "down:name=nobody"],
    ["--demo", "--tables", ALL_KEYED],
    ["--demo", "--group-by", "container"],
    ["--demo", "--tables", "sockets", "--group-by", "state"],
])
def test_promtool_accepts_it(dump, run, named_child, flags):
    for name in HOSTILE:
        named_child(name)
    text = dump("--prometheus", *flags).stdout
    assert series(text)["isotop_sampler_running"] == 1
    assert run(tool("promtool"), "check", "metrics", input=text).stderr == ""


def test_there_is_no_series_for_a_pid_unless_asked(dump):
    text = dump("--demo", "--prometheus", "--group-by", "user").stdout
    of_1_0 = "\n".join(line for line in text.splitlines() if not re.match(
        r"isotop_(disks|interfaces|addresses|filesystems|sensors|batteries|totals|\w+_info)", line))
    assert set(re.findall(r'[{,](\w+)="', of_1_0)) == {"name", "state", "path", "user", "column"}
    assert not re.search(r'[{,](pid|tid)="', text)
    assert {"isotop_demo", "isotop_system_load_1"} <= set(series(text))
    assert "# TYPE isotop_cgroups_cpu_seconds_total counter" in text
    assert "# TYPE isotop_groups_cpu_seconds gauge" in text


def test_an_unknown_value_has_no_series(dump, snapshot):
    rows = snapshot("--demo")["processes"]
    found = series(dump("--demo", "--prometheus", "--columns", "read_bytes").stdout)
    expected = {f'isotop_processes_read_bytes_total{{pid="{row["pid"]}",name="{row["name"]}"}}':
                row["read_bytes"] for row in rows if row["read_bytes"] is not None}
    assert 0 < len(expected) < len(rows)
    assert {name: value for name, value in found.items() if "_processes_" in name} == expected


def results_of(query, **parameters):
    url = f"http://{SERVER}/api/v1/query?" + urllib.parse.urlencode({"query": query, **parameters})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=30) as response:
            return json.load(response)["data"]["result"]
    except OSError:
        return []


def ask(query, label="name", **parameters):
    return {result["metric"].get(label): float(result["value"][1])
            for result in results_of(query, **parameters)}


def test_prometheus_gets_it_through_node_exporter(spawn, program, named_child, wait_until,
                                                  tmp_path):
    for name in [*HOSTILE, b"worker", b"worker"]:
        named_child(name)
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [EXPORTER]}],
    }]}))
    spawn(program, "--prometheus", "--group-by", "name", "--follow", "--sample-ms", "300",
          "--output", tmp_path / "isotop.prom")
    spawn(tool("prometheus-node-exporter"), f"--web.listen-address={EXPORTER}",
          "--collector.disable-defaults", "--collector.textfile",
          f"--collector.textfile.directory={tmp_path}", stderr=subprocess.DEVNULL)
    spawn(tool("prometheus"), f"--web.listen-address={SERVER}",
          f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data")

    members = wait_until(lambda: ask("isotop_groups_members"), timeout=180)
    assert members["worker"] == 2 and members['a"} 1\ufffd0ab{\\'] == 1
    assert sum(name.startswith("cut") for name in members if name) == 3
    assert ask("node_textfile_scrape_error") == {None: 0}

    named_child(b"worker")
    wait_until(lambda: ask("isotop_groups_members").get("worker") == 3)


def test_a_named_group_that_is_down_has_no_members(dump, named_child):
    named_child(b"worker")
    found = series(dump("--prometheus", "--total", "up:name=worker",
                        "--total", "down:command=*nobody-runs-this*").stdout)
    assert found['isotop_totals_members{group="up"}'] == 1
    assert found['isotop_totals_members{group="down"}'] == 0
    assert found['isotop_totals_cpu_seconds_total{group="down"}'] == 0
    assert "the rule for 'web'" in dump("--total", "web:nmae=nginx", status=2).stderr


POOL = """
import os, time
for job in range(6):
    if job >= 2:
        os.wait()
    if os.fork() == 0:
        while time.process_time() < (0.03 if job % 3 else 0.25):
            pass
        os._exit(0)
os.wait(), os.wait()
"""

WORKLOADS = {
    "build": "printf '%s\\n' 300 60000 2000 9000 100 25000 | xargs -P2 -I% "
             "sh -c '(i=0; while [ $i -lt % ]; do i=$((i + 1)); done); /bin/true; :'",
    "loop": "i=0; while [ $i -lt 200 ]; do /bin/true; i=$((i + 1)); done",
    "pool": f"{sys.executable} -c '{POOL}'",
}


def cgroup_seconds(cgroup):
    return int(re.search(r"usage_usec (\d+)", (cgroup / "cpu.stat").read_text())[1]) / 1e6


@pytest.fixture
def cgroups(wait_until):
    """A new cgroup for each workload. Ask for it before `spawn`, which then ends first."""
    if os.environ["ISOTOP_SANDBOX"] != "root":
        pytest.skip("needs root to make a cgroup")
    root = next(filter(os.path.isdir, ("/sys/fs/cgroup/unified", "/sys/fs/cgroup")))
    made = {name: pathlib.Path(tempfile.mkdtemp(prefix="isotop-test-", dir=root))
            for name in WORKLOADS}
    yield made
    for cgroup in made.values():
        wait_until(lambda cgroup=cgroup: not (cgroup / "cgroup.procs").read_text())
        cgroup.rmdir()


def test_rate_of_totals_is_that_of_the_cgroup(cgroups, spawn, program, wait_until, tmp_path):
    """The workloads rest at both ends of the window, so no delay can move work out of it."""
    shells = {name: spawn("sh", "-c", f"while read -r line; do {script}\necho; done",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          start_new_session=True) for name, script in WORKLOADS.items()}
    for name, shell in shells.items():
        (cgroups[name] / "cgroup.procs").write_text(str(shell.pid))
    jobs = {"parents": [], "events": ["--demand", "life_events"]}
    for job, flags in jobs.items():
        spawn(program, "--prometheus", "--tables", "totals", "--follow", "--sample-ms", "250",
              *(f"--total={job}_{name}:session={shell.pid}" for name, shell in shells.items()),
              "--output", tmp_path / f"{job}.txt", *flags)
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": job, "scrape_interval": "1s", "metrics_path": f"/{job}.txt",
        "static_configs": [{"targets": [EXPORTER]}]} for job in jobs]}))
    host, port = EXPORTER.split(":")
    spawn(sys.executable, "-m", "http.server", "--bind", host, "--directory", tmp_path, port,
          stderr=subprocess.DEVNULL)
    spawn(tool("prometheus"), f"--web.listen-address={SERVER}",
          f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data")

    def await_samples_after(moment):
        wait_until(lambda: len(ask(f"isotop_sample_timestamp_seconds > {moment}", "job")) == 2,
                   timeout=180)

    await_samples_after(0)
    before = {name: cgroup_seconds(cgroup) for name, cgroup in cgroups.items()}
    for name, shell in shells.items():
        while cgroup_seconds(cgroups[name]) - before[name] < 1.5:
            shell.stdin.write(b"\n")
            assert shell.stdout.readline() == b"\n"
    # What exit events leave unexplained is credited after two rounds of a second or more.
    for _ in range(2):
        await_samples_after(time.time() + 1)

    counters = results_of("isotop_totals_cpu_seconds_total[1h]")
    assert len(counters) == len(jobs) * len(WORKLOADS)
    for counter in counters:
        group = counter["metric"]["group"]
        name = group.split("_")[1]
        values = [float(value) for _, value in counter["values"]]
        first, last = counter["values"][0][0], counter["values"][-1][0]
        rates = ask(f"rate(isotop_totals_cpu_seconds_total[{round(1000 * (last - first)) + 2}ms])",
                    "group", time=last)
        truth = (cgroup_seconds(cgroups[name]) - before[name]) / (last - first)
        print(f"{group}: {rates[group] / truth:.3f} of the cgroup's")
        assert values == sorted(values)
        assert rates[group] == pytest.approx(truth, rel=0.05)
