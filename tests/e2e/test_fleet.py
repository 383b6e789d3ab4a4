"""--all and the agent."""
import gzip
import json
import os
import re
import socket
import subprocess
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.agent import Agent, Fleet, new_tag
from harness.jvm import workload_classes
from harness.needs import needed_jdk
from harness.tracer import read_report, run_tracer
from harness.waiting import wait_until
from launchers import with_folder_bound, with_folder_replaced
from reports import RESOURCE, Counts, resource_counts
from scenarios import pile_up


@pytest.fixture
def tag():
    return new_tag()


@pytest.fixture
def start_agent(running, tag, new_folder):
    def start(*options, launcher=()):
        return running.enter_context(Agent(options, tag, new_folder("agent"), launcher))

    return start


def test_all_follows_mixed_jvms_as_they_come_and_go(start_jvm, running, tag, tmp_path):
    early, stranger = start_jvm(tag, "-XX:+UseParallelGC", jdk=needed_jdk(8)), start_jvm()
    fleet = running.enter_context(Fleet(["--all", "-o", tmp_path / "all.json", "-o", tmp_path / "all.jleak",
                                         "--fail-on-leak"], tag, tmp_path))
    late, brief = start_jvm(tag, "-XX:+UseZGC", "-Xmx128m", jdk=needed_jdk(25)), start_jvm(tag)
    for number, jvm in enumerate([early, late, brief]):
        fleet.await_tracing(jvm.pid)
        jvm.call("Resources.keep", number, 100 + number)
    pile_up(late, {5: 50})
    brief.exit()

    assert fleet.stop() == 3
    reports = json.loads((tmp_path / "all.json").read_text())["jvms"]
    assert reports[0]["pid"] == late.pid and str(stranger.pid) not in fleet.progress
    assert {report["pid"]: (resource_counts(report), report["jvm_ended"]) for report in reports} == {
        early.pid: ({0: Counts(live=100)}, False), late.pid: ({1: Counts(live=101), 5: Counts(queued=50)}, False),
        brief.pid: ({2: Counts(live=102)}, True)}
    assert run_tracer("report", tmp_path / "all.jleak").stdout == fleet.text


def test_the_leak_gate_does_not_pass_a_jvm_that_it_could_not_trace(start_jvm, start_impostor, running, tag, tmp_path):
    lasting, brief = [start_impostor("libjvm.so", name=tag) for _ in range(2)]
    fleet = running.enter_context(Fleet(["--all", "--fail-on-leak"], tag, tmp_path))
    wait_until(lambda: all(f"pid {each.pid}:" in fleet.progress for each in (lasting, brief)), "both are refused")
    brief.kill()
    brief.wait()
    fleet.await_tracing(start_jvm(tag).pid)

    assert fleet.stop() == 1
    assert "2 of the JVMs could not be traced" in fleet.progress


def test_a_jvm_that_cannot_be_traced_is_reported_once(start_agent, start_jvm, start_impostor, tag):
    agent = start_agent()
    impostor = start_impostor("libjvm.so", name=tag)
    agent.await_total("untraced_jvms", 1)
    agent.await_tracing(start_jvm(tag).pid)
    agent.await_total("traced_jvms", 1)

    assert agent.progress.count(f"pid {impostor.pid}:") == 1 and b"no VMStructs" in agent.get("/").body
    impostor.kill()
    agent.await_total("untraced_jvms", 0)


def test_a_jvm_that_is_slow_to_start_is_traced_once_it_has(start_agent, running, jdk, tag, tmp_path):
    agent = start_agent()
    slow = running.enter_context(subprocess.Popen(
        [jdk.java, tag, "-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup", "-cp", workload_classes(),
         "workloads.Driver"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, cwd=tmp_path))
    running.callback(slow.kill)
    agent.await_total("untraced_jvms", 1)
    (tmp_path / f"vm.paused.{slow.pid}").unlink()

    agent.await_total("followed", 1, pid=slow.pid)
    assert agent.total("untraced_jvms") == 0 and agent.progress.count("has not finished starting") == 1


def test_a_process_that_becomes_a_jvm_late_and_a_reused_pid_are_new_jvms(start_agent, start_jvm, tag):
    """In a pid namespace of their own, where the next pid can be chosen."""
    agent = start_agent(launcher=["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"])
    inner_pid = Path(f"/proc/{agent.process.pid}/task/{agent.process.pid}/children").read_text().strip()
    enter = ["nsenter", "--pid", "--mount", "--target", inner_pid]
    for site, wait in (0, 6), (1, 0):
        script = 'echo 4999 > /proc/sys/kernel/ns_last_pid; exec 3<&0; '
        script += f'sh -c \'sleep {wait}; exec "$@"\' sh "$@" <&3 & wait'
        jvm = start_jvm(tag, launcher=[*enter, "sh", "-c", script, "sh"])
        wait_until(lambda: agent.progress.count("Tracing pid 5000 ") == site + 1, "it is traced")
        jvm.call("Resources.keep", site, 10)
        wait_until(lambda: (answer := agent.get("/jvms/5000/report.json")).status == 200 and resource_counts(
            json.loads(answer.body)["jvms"][0]) == {site: Counts(live=10)}, "the report is of this JVM alone")
        jvm.exit()
        agent.await_total("traced_jvms", 0)


def test_metrics_tell_apart_the_callers_of_a_factory_and_are_bounded(start_agent, start_jvm, tag):
    agent, jvm = start_agent("--top", 3), start_jvm(tag, "-Dpassword=hunter2")
    agent.await_tracing(jvm.pid)
    pile_up(jvm, {site: 100 * site for site in range(1, 7)})
    agent.await_total("site_queued_objects", 2101, pid=jvm.pid)
    agent.await_total("finalizer_stuck", 1, pid=jvm.pid, main_class="workloads.Driver", container_pid=jvm.pid)

    queued = {labels["site"]: value for labels, value in agent.metrics("site_queued_objects")}
    assert queued.pop("other") == 601
    assert sorted(queued.values()) == [400, 500, 600]
    assert all(re.fullmatch(r"workloads\.Sites\.descend:13( < [\w.$]+:\d+)+", site) for site in queued)
    assert agent.total("site_verdict", verdict="backlog", **{"class": RESOURCE}) == 3
    report = json.loads(agent.get(f"/jvms/{jvm.pid}/report.json").body)["jvms"][0]
    assert {labels["reason"] for labels, _ in agent.metrics("lost_total")} == report["lost"].keys()
    assert not any(b"hunter2" in agent.get(path).body for path in ["/metrics", "/", f"/jvms/{jvm.pid}/capture.jleak"])


def test_every_link_of_the_front_page_leads_to_its_file(start_agent, start_jvm, tag, tmp_path):
    agent, jvm = start_agent(), start_jvm(tag)
    agent.await_tracing(jvm.pid)
    jvm.call("Resources.keep", 0, 25)
    agent.await_total("site_live_objects", 25, **{"class": RESOURCE})
    links = re.findall(r"href=([^>]+)", agent.get("/").body.decode())
    files = {Path(link).name: agent.get("/" + link) for link in links}

    assert {name: answer.status for name, answer in files.items()} == dict.fromkeys(
        ["report.html", "report.json", "profile.pb.gz", "capture.jleak", "metrics"], 200)
    assert RESOURCE.encode() in files["report.html"].body
    assert RESOURCE.encode() in gzip.decompress(files["profile.pb.gz"].body)
    (tmp_path / "got.jleak").write_bytes(files["capture.jleak"].body)
    run_tracer("report", tmp_path / "got.jleak", "--objects", "--class", RESOURCE, "-o", tmp_path / "got.json")
    assert len(read_report(tmp_path / "got.json")["sites"][0]["objects"]) == 25
    for path in "/jvms/1/report.json", f"/jvms/{jvm.pid}/x", "/captures/../stderr", "/captures/..%2fstderr", "//":
        assert agent.get(path).status in (400, 404)
    assert agent.get("/metrics", method="POST").status == 405


def test_a_token_guards_all_but_the_health_routes(start_agent, tmp_path):
    (tmp_path / "token").write_bytes(b"s3cret\r\n\r\n")
    agent = start_agent("--token-file", tmp_path / "token")

    wait_until(lambda: agent.get("/readyz").status == 200, "it is ready")
    assert agent.get("/healthz").status == 200
    for path in "/", "/metrics", "/jvms/1/report.json", "/healthz/../metrics":
        assert agent.get(path).status == agent.get(path, Authorization="Bearer s3cre").status == 401
    assert agent.get("/metrics", Authorization="bearer s3cret").status == 200


def test_slow_huge_and_many_requests_do_not_hold_up_tracing(start_agent, start_jvm, tag):
    agent = start_agent()
    assert agent.get("/metrics", Padding="x" * 20_000).status in (400, 413)
    with ExitStack() as connections:
        for _ in range(600):
            connection = connections.enter_context(socket.socket())
            connection.setblocking(False)
            connection.connect_ex(("127.0.0.1", agent.port))
        jvm = start_jvm(tag)
        agent.await_tracing(jvm.pid)
        jvm.call("Resources.keep", 0, 5000)
        assert len(os.listdir(f"/proc/{agent.process.pid}/fd")) < 650

    agent.await_total("site_live_objects", 5000, **{"class": RESOURCE})
    assert agent.total("lost_total") == 0


def test_the_capture_of_a_dead_suspect_outlasts_the_agent_within_its_limit(start_agent, start_jvm, tag, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    (data / "20200101T000000Z_older_1.jleak").write_bytes(bytes(1000 << 10))
    (data / "20200101T000000Z_unfinished_2.jleak.A1B2C3").write_bytes(bytes(1000))
    (data / "notes.txt").write_text("not the agent's")
    agent = start_agent("--data-dir", data, "--data-limit", "1mb")
    leaking, healthy = start_jvm(tag), start_jvm(tag)
    for jvm in leaking, healthy:
        agent.await_tracing(jvm.pid)
    pile_up(leaking, {1: 300})
    agent.await_total("suspect", 1)
    healthy.exit()
    leaking.process.kill()
    name = agent.await_line(rf"Pid {leaking.pid} ended with a suspect. Its capture is (\S+)\.$")[1]
    assert agent.stop() == 0

    agent = start_agent("--data-dir", data)
    assert {path.name for path in data.iterdir()} == {name, "notes.txt"} and name.encode() in agent.get("/").body
    assert agent.get(f"/captures/{name}").body == (data / name).read_bytes()
    report = json.loads(agent.get(f"/captures/{name}/report.json").body)["jvms"][0]
    assert resource_counts(report) == {1: Counts(queued=300)}


def test_jvms_are_labelled_and_chosen_by_their_pods(start_agent, start_jvm, tag, in_cgroup):
    pods = {"orders-7d9_shop_app": "cri-containerd-{}.scope", "orders-7d9_shop_sidecar": "crio-{}.scope",
            "ledger-0_bank_app": "{}"}
    ids = {pod: uuid.uuid4().hex * 2 for pod in pods}
    logs = with_folder_replaced("/var/log", {f"containers/{pod}-{ids[pod]}.log": "" for pod in pods})
    jvms = [start_jvm(tag, launcher=in_cgroup(cgroup.format(ids[pod]))) for pod, cgroup in pods.items()]
    start_jvm(tag)
    agent = start_agent("--namespace", "Sh*", "--exclude-container", "sidecar", launcher=["env", "NODE_NAME=n1", *logs])

    agent.await_total("jvm_info", 1, node="n1", namespace="shop", pod="orders-7d9", container="app", pid=jvms[0].pid)
    assert agent.progress.count("Tracing pid") == 1


def test_a_pod_that_is_named_after_the_attach_gets_its_labels(start_agent, start_jvm, tag, in_cgroup, tmp_path):
    container = uuid.uuid4().hex * 2
    logs = tmp_path / "log/containers"
    logs.mkdir(parents=True)
    agent = start_agent(launcher=with_folder_bound("/var/log", logs.parent))
    jvm = start_jvm(tag, launcher=in_cgroup(container))
    agent.await_total("jvm_info", 1, pod="", pid=jvm.pid)
    (logs / f"orders-0_shop_app-{container}.log").touch()

    agent.await_total("jvm_info", 1, namespace="shop", pod="orders-0", pid=jvm.pid)


def test_pod_options_warn_if_no_pod_can_be_known(start_agent):
    agent = start_agent("--exclude-namespace", "bank", launcher=with_folder_replaced("/var/log", {}))

    assert "Warning: without /var/log/containers" in agent.progress
