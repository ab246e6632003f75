"""Network bytes and rates of a real nginx on loopback, and of a UDP sender."""

import os
import pathlib
import shutil
import socket
import time

import pytest

import isotop

PORT = 8471
REQUEST = b"GET /file HTTP/1.0\r\n\r\n"
CONFIGURATION = """
daemon off; master_process off; pid {0}/pid; events {{}}
http {{
    access_log off; sendfile on;
    client_body_temp_path {0}; proxy_temp_path {0}; fastcgi_temp_path {0};
    uwsgi_temp_path {0}; scgi_temp_path {0};
    server {{ listen 127.0.0.1:{1}; root {0}; }}
}}
"""


def fetch():
    """The bytes of one answer, on a connection of its own."""
    with socket.create_connection(("127.0.0.1", PORT)) as connection:
        connection.sendall(REQUEST)
        return sum(map(len, iter(lambda: connection.recv(1 << 20), b"")))


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


@pytest.fixture
def nginx(spawn, tmp_path, wait_until):
    unpacked = pathlib.Path(os.environ.get("ISOTOP_PACKAGES", "/"), "usr/sbin")
    program = shutil.which("nginx", path=unpacked) or pytest.fail("no nginx")
    (tmp_path / "file").write_bytes(bytes(100_000))
    (tmp_path / "nginx.conf").write_text(CONFIGURATION.format(tmp_path, PORT))
    server = spawn(program, "-e", "stderr", "-p", tmp_path, "-c", tmp_path / "nginx.conf")
    wait_until(is_listening)
    return server


def scan(collector, *pids):
    """The rows of some processes after a new cycle, and the times before and after that."""
    before = time.monotonic()
    collector.refresh()
    after = time.monotonic()
    rows = {process.pid: process for process in collector.sample().processes}
    return [rows[pid] for pid in pids], before, after


def run_for(seconds, step):
    """The sum of what the steps return, and their number."""
    results, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        results.append(step())
    return sum(results), len(results)


def send_datagram():
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        return sender.sendto(bytes(1000), ("::1", 9))


@pytest.fixture
def accounting():
    if os.environ["ISOTOP_SANDBOX"] != "root":
        pytest.skip("BPF needs the machine's root")
    with isotop.Collector(demand="net_accounting", period_ms=3600000) as collector:
        collector.refresh()
        yield collector


def test_nginx_is_counted_to_the_byte(nginx, accounting):
    (before,), *began = scan(accounting, nginx.pid)
    answered, requests = run_for(0.5, fetch)
    (after,), *ended = scan(accounting, nginx.pid)
    assert after.tcp_send_bytes - before.tcp_send_bytes == answered > 100_000
    assert after.tcp_recv_bytes - before.tcp_recv_bytes == requests * len(REQUEST)
    assert ended[0] - began[1] <= answered / after.net_send_rate <= ended[1] - began[0] + 0.05
    assert not after.is_partial("net_send_rate")


def test_a_udp_sender_has_its_rate(accounting):
    _, *began = scan(accounting)
    sent, _ = run_for(0.2, send_datagram)
    (own,), *ended = scan(accounting, os.getpid())
    assert own.udp_send_bytes == sent
    assert ended[0] - began[1] <= sent / own.net_send_rate <= ended[1] - began[0] + 0.05


@pytest.mark.parametrize("step", [fetch, send_datagram])
def test_without_accounting_missed_traffic_makes_a_rate_partial(nginx, python_child, step):
    pids = nginx.pid if step is fetch else os.getpid(), python_child().pid
    with isotop.Collector(period_ms=3600000) as collector:
        collector.settle()
        run_for(0.1, step)
        (busy, idle), *_ = scan(collector, *pids)
        assert busy.net_send_rate == 0 and busy.is_partial("net_send_rate")
        assert idle.net_send_rate == 0 and not idle.is_partial("net_send_rate")
        run_for(0.1, int)
        (quiet, _), *_ = scan(collector, *pids)
        assert not quiet.is_partial("net_send_rate")
