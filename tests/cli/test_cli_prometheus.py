"""--prometheus, checked by promtool, and carried by node_exporter into Prometheus."""

import json
import os
import pathlib
import re
import shutil
import subprocess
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
    assert set(re.findall(r'[{,](\w+)="', text)) == {"name", "state", "path", "user", "column"}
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


def ask(query):
    url = f"http://{SERVER}/api/v1/query?" + urllib.parse.urlencode({"query": query})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=30) as response:
            results = json.load(response)["data"]["result"]
    except OSError:
        return {}
    return {result["metric"].get("name"): float(result["value"][1]) for result in results}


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
