"""The agent's token, and its bounds on clients that misbehave."""
import os
import re
import select
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness import footprint
from harness.agent import Agent, new_tag
from harness.tracer import run_tracer
from harness.waiting import DEADLINE_S, wait_until
from reports import RESOURCE

MB = 1 << 20
CONNECTION_LIMIT, LANE_LIMIT = 256, 64
SAVED = "20240101T000000Z_Main_1.jleak"


@pytest.fixture
def tag():
    return new_tag()


@pytest.fixture
def start_agent(running, tag, new_folder, monkeypatch):
    # A sanitised build would hold on to 256 MB that it has freed.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1")
    return lambda *options: running.enter_context(Agent(options, tag, new_folder("agent")))


@pytest.fixture
def connect(running):
    """A client that sends these bytes, and reads only when told to."""
    def start(agent, sent=b""):
        client = running.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(DEADLINE_S)
        client.connect(("127.0.0.1", agent.port))
        client.sendall(sent)
        return client

    return start


def request_for(path):
    return f"GET {path} HTTP/1.1\r\n\r\n".encode()


def readable(clients):
    """Those that have an answer, or were closed."""
    poll = select.poll()
    for client in clients:
        poll.register(client, select.POLLIN)
    ready = dict(poll.poll(0))
    return [client for client in clients if client.fileno() in ready]


def status_of(client):
    return int(client.recv(12, socket.MSG_PEEK).split()[1])


def read_to_end(client):
    received = bytearray()
    with suppress(ConnectionError):
        while part := client.recv(MB):
            received += part
    return bytes(received)


def is_whole(answer):
    head, body = answer.split(b"\r\n\r\n", 1)
    return len(body) == int(re.search(rb"Content-Length: (\d+)", head)[1])


def peak_bytes(agent):
    return footprint.status_bytes(agent.process.pid, "VmHWM")


def forget_peak(agent):
    Path(f"/proc/{agent.process.pid}/clear_refs").write_text("5")
    return peak_bytes(agent)


def descriptor_count(agent):
    return len(os.listdir(f"/proc/{agent.process.pid}/fd"))


def kernel_bytes(agent):
    """What is queued in the agent's end of its connections, closed ones included."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(int(queue, 16) for row in rows if row[1] == f"0100007F:{agent.port:04X}" for queue in row[4].split(":"))


@pytest.mark.parametrize("content, cause", [
    ("s3cret\n".encode("utf-16-le"), "byte 2 is 0x00"),
    ("s3cret\n".encode("utf-16-be"), "byte 1 is 0x00"),
    ("s3cret\r\n".encode("utf-16"), "byte 1 is 0xff"),
    ("s3cret\n".encode("utf-8-sig"), "byte 1 is 0xef"),
    (b"s3cret\0", "byte 7 is 0x00"),
    (b"s3\x1bcret", "byte 3 is 0x1b"),
    (b"s3cret\nother\n", "it has several lines"),
    (b"s3cret\rother", "it has several lines"),
    (b"", "it is empty"),
    (b" \r\n", "it is empty"),
    (b"s3cret" * 2000, "it is longer than 8192 bytes"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_file_that_is_not_one_printable_line_is_no_token(tag, tmp_path, content, cause):
    (tmp_path / "token").write_bytes(content)
    result = run_tracer("agent", "--listen=127.0.0.1:0", f"--match={tag}", "--token-file", tmp_path / "token")

    assert result.returncode == 1 and cause in result.stderr and "cret" not in result.stderr


@pytest.mark.parametrize("name, cause", [("fifo", "no program wrote it"), ("sparse", "it is longer than"),
                                         (".", "Is a directory"), ("missing", "No such file")])
def test_a_token_file_that_cannot_be_read_to_its_end_is_refused(tag, tmp_path, name, cause):
    os.mkfifo(tmp_path / "fifo")
    subprocess.run(["truncate", "--size=1G", tmp_path / "sparse"], check=True)
    result = run_tracer("agent", "--listen=127.0.0.1:0", f"--match={tag}", "--token-file", tmp_path / name)

    assert result.returncode == 1 and cause in result.stderr


@pytest.mark.parametrize("ending, is_piped", [("", False), ("\n", False), ("\r\n", False), ("\n", True)])
def test_the_end_of_the_line_is_no_part_of_the_token(start_agent, running, tmp_path, ending, is_piped):
    path = tmp_path / "token"
    path.write_bytes(f"s3cret{ending}".encode())
    if is_piped:
        os.mkfifo(path := tmp_path / "fifo")
        running.callback(running.enter_context(subprocess.Popen(["cp", tmp_path / "token", path])).kill)
    agent = start_agent("--token-file", path)

    assert [agent.get("/", Authorization=f"Bearer {token}").status for token in ("s3cret", "s", "")] == [200, 401, 401]


CHUNKED = b"GET /healthz HTTP/1.1\r\nTransfer-Encoding: chunked\r\n"


@pytest.mark.parametrize("start, repeated", [
    pytest.param(b"", request_for("/healthz"), id="pipelined"),
    pytest.param(b"", request_for("/metrics"), id="pipelined without the token"),
    pytest.param(b"GET /", b"x", id="path"),
    pytest.param(b"GET /healthz HTTP/1.1\r\nPadding: ", b"x", id="header"),
    pytest.param(b"GET /healthz HTTP/1.1\r\nPadding: x\r\n", b" \r\n", id="folded header"),
    pytest.param(b"POST /healthz HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n", b"x", id="body"),
    pytest.param(CHUNKED + b"\r\n", b"1\r\nx\r\n", id="chunks"),
    pytest.param(CHUNKED + b"\r\n", b"0", id="size of a chunk"),
    pytest.param(CHUNKED + b"\r\n", b"\r\n", id="no chunk"),
    pytest.param(CHUNKED + b"Expect: 100-continue\r\n\r\n", b"x", id="after 100 Continue"),
])
def test_a_client_that_never_stops_sending_is_cut_off(start_agent, connect, tmp_path, start, repeated):
    (tmp_path / "token").write_text("s3cret")
    agent = start_agent("--token-file", tmp_path / "token")
    before, client = forget_peak(agent), connect(agent, start)
    if b"Expect" in start:
        assert status_of(client) == 100
    with pytest.raises(ConnectionError):
        for _ in range(32):
            client.sendall(repeated * (MB // len(repeated)))

    assert agent.get("/healthz").status == 200
    assert peak_bytes(agent) - before < 8 * MB


@pytest.mark.parametrize("sent", [
    pytest.param(b"", id="idle"),
    pytest.param(b"GET /healthz HTTP/1.1\r\nPadding: " + b"x" * 15_000, id="a long header"),
    pytest.param(b"GET /healthz HTTP/1.1\r\n" + b"a:\n" * 5000, id="many headers"),
])
def test_unfinished_requests_give_way_to_a_health_check(start_agent, connect, sent):
    agent = start_agent()
    before, descriptors = forget_peak(agent), descriptor_count(agent)
    clients = [connect(agent, sent) for _ in range(600)]

    assert agent.get("/healthz").status == 200
    assert len(readable(clients)) > len(clients) - CONNECTION_LIMIT, "the oldest were closed"
    assert descriptor_count(agent) - descriptors < CONNECTION_LIMIT + 8
    assert peak_bytes(agent) - before < 24 * MB
    if not sent:
        clients[-1].sendall(request_for("/healthz"))
        assert status_of(clients[-1]) == 200, "the newest was not, so the check did not wait for a timeout"


def test_downloads_that_are_not_read_hold_little_and_keep_out_no_scrape(start_agent, connect, tmp_path):
    (tmp_path / SAVED).write_bytes(bytes(20 * MB))
    agent = start_agent("--data-dir", tmp_path)
    before, descriptors = forget_peak(agent), descriptor_count(agent)
    clients = [connect(agent, request_for(f"/captures/{SAVED}")) for _ in range(150)]
    statuses = list(map(status_of, clients))
    for _ in range(CONNECTION_LIMIT):
        connect(agent)

    assert agent.get("/healthz").status == agent.get("/metrics").status == 200
    assert statuses == [200] * LANE_LIMIT + [503] * (len(clients) - LANE_LIMIT)
    assert descriptor_count(agent) - descriptors < CONNECTION_LIMIT + LANE_LIMIT + 8
    assert kernel_bytes(agent) < 8 * MB and peak_bytes(agent) - before < 8 * MB
    assert is_whole(read_to_end(clients[0])), "idle connections do not push out a download"
    assert agent.get(f"/captures/{SAVED}").status == 200


def test_a_scrape_takes_the_place_of_one_that_is_not_read(start_agent, connect, tmp_path):
    for number in range(1000):
        (tmp_path / f"20240101T000000Z_{'Main' * 30}_{number}.jleak").touch()
    agent = start_agent("--data-dir", tmp_path)
    assert len(agent.get("/").body) * 30 > 8 * MB
    clients = [connect(agent, request_for("/")) for _ in range(30)]

    assert set(map(status_of, clients)) == {200} and agent.get("/metrics").status == 200
    assert not is_whole(read_to_end(clients[0])) and is_whole(read_to_end(clients[-1]))


def test_large_reports_are_made_within_a_budget_while_health_checks_pass(start_agent, start_jvm, connect, tag):
    agent, jvm = start_agent("--max-cpu", 100), start_jvm(tag, "-Xmx256m")
    agent.await_tracing(jvm.pid)
    path = f"/jvms/{jvm.pid}/capture.jleak"
    for _ in range(40):
        jvm.call("Resources.keep", 0, 5000)
    wait_until(lambda: agent.total("site_live_objects", **{"class": RESOURCE}) > 100_000, "they are tracked")
    size = len(wait_until(lambda: (answer := agent.get(path)).status == 200 and answer.body, "a capture is made"))
    before = forget_peak(agent)
    clients = [connect(agent, request_for(path)) for _ in range(LANE_LIMIT)]
    wait_until(lambda: readable(clients), "the first is answered")

    assert agent.get("/healthz").status == agent.get("/metrics").status == 200
    assert len(readable(clients)) < len(clients), "they did not wait for the reports"
    statuses = list(map(status_of, clients))
    assert set(statuses) == {200, 503} and (statuses.count(200) - 1) * size < 32 * MB
    assert peak_bytes(agent) - before < 32 * MB + 12 * size
    for client in clients:
        client.close()
    assert agent.get(f"/jvms/{jvm.pid}/report.json").status == 200

    for _ in range(10):
        connect(agent, request_for(path))
    assert agent.get("/healthz").status == 200 and agent.stop() == 0
