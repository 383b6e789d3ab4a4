"""The image, run as the DaemonSet describes it, beside a leaking pod and a healthy one. Prometheus scrapes it."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness.waiting import wait_until
from node import CAPABILITIES, CONTAINER, DEPLOY, NODE_NAME, Node, unpack_image
from servers import Prometheus, promtool

# A small young generation means small allocation buffers, and so many samples.
HEAP = ["-XX:+UseSerialGC", "-Xms192m", "-Xmx192m", "-Xmn4m", "-XX:MaxTenuringThreshold=1"]
REQUESTS, REQUESTS_PER_FULL_GC = 30_000, 3000


@pytest.fixture(scope="module")
def agent(node):
    return node.start_agent()


@pytest.fixture(scope="module")
def jvms(node, agent):
    """{pod: Jvm}, once the agent has published all that they did."""
    jvms = {}
    for pod, handler in {"healthy-0": ("LookAlikes", "boundedPool"), "leaky-0": ("Leaks", "keyWithoutEquals")}.items():
        jvm = jvms[pod] = node.start_jvm("shop", pod, "app", *HEAP)
        jvm.call("Service.start", *handler, 0)
        agent.await_tracing(jvm.pid)
        jvm.call("Service.serve", REQUESTS, REQUESTS_PER_FULL_GC)
    for pod in jvms:
        wait_until(lambda: agent.total("old_collections_total", pod=pod) >= REQUESTS // REQUESTS_PER_FULL_GC,
                   f"the metrics of {pod} are current")
    return jvms


@pytest.fixture(scope="module")
def prometheus(running, agent, jvms, tmp_path_factory):
    prometheus = running.enter_context(Prometheus(tmp_path_factory.mktemp("prometheus"), port=agent.port))
    prometheus.wait_until(lambda: prometheus.query("up == 1"), "Prometheus has scraped the agent")
    return prometheus


def test_the_image_holds_one_file(tmp_path):
    unpack_image(tmp_path)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["jleakbpf"]


def test_the_leak_is_found_and_labelled_with_its_pod(agent, jvms):
    leaks = [labels for labels, _ in agent.metrics("site_verdict", verdict="leak")]
    assert {(each["node"], each["namespace"], each["pod"], each["container"], each["pid"]) for each in leaks} == {
        (NODE_NAME, "shop", "leaky-0", "app", str(jvms["leaky-0"].pid))}
    assert any(each["site"].startswith("workloads.Leaks$Key.<init>:") for each in leaks)
    inner_pid = re.search(r"^NSpid:.*\t(\d+)$", Path(f"/proc/{jvms['leaky-0'].pid}/status").read_text(), re.M)[1]
    assert leaks[0]["container_pid"] == inner_pid != leaks[0]["pid"]


def test_the_probes_and_every_download_work_on_a_read_only_root(agent, jvms):
    probes = [CONTAINER[probe]["httpGet"]["path"] for probe in ("livenessProbe", "readinessProbe")]
    files = "report.html", "report.json", "report.txt", "profile.pb.gz", "capture.jleak"
    paths = ["/", "/debug/pprof/allocs", *probes, *(f"/jvms/{jvms['leaky-0'].pid}/{name}" for name in files)]
    assert {path: agent.get(path).status for path in paths} == dict.fromkeys(paths, 200)


@pytest.mark.parametrize("dropped", [None, *CAPABILITIES])
def test_each_capability_is_needed(node, jvms, dropped):
    result = node.run_image(["-p", jvms["healthy-0"].pid, "-d", "100ms"], {*CAPABILITIES} - {dropped})
    assert result.returncode == (0 if dropped in (None, "SYS_ADMIN") else 1), result.stderr
    assert ("with no lines" in result.stderr) == (dropped == "SYS_ADMIN")
    assert not dropped or f"CAP_{dropped}" in result.stderr


def test_promtool_passes_the_metrics_and_the_rules(agent, jvms):
    promtool("check", "metrics", input=agent.get("/metrics").body)
    promtool("check", "rules", DEPLOY / "prometheus/alerts.yaml")
    promtool("test", "rules", Path(__file__).with_name("alerts_test.yaml"))


def test_the_alert_fires_for_the_leaking_pod_alone(agent, prometheus):
    def firing():
        alerts = [alert for alert in prometheus.get("alerts")["alerts"] if alert["state"] == "firing"]
        return any(alert["labels"]["alertname"] == "JvmLeak" for alert in alerts) and alerts

    alerts = prometheus.wait_until(firing, "JvmLeak fires")
    assert {alert["labels"]["pod"] for alert in alerts} == {"leaky-0"}
    assert prometheus.query('jleakbpf_suspect{pod="healthy-0"} == 0')
    assert agent.get(alerts[0]["annotations"]["report"].removeprefix(f"http://127.0.0.1:{agent.port}")).status == 200


def test_the_alerts_use_only_metrics_that_exist(prometheus):
    used = set(re.findall(r"jleakbpf_\w+", (DEPLOY / "prometheus/alerts.yaml").read_text()))
    assert used <= set(prometheus.get("label/__name__/values"))


def test_a_killed_pods_capture_outlives_the_agent(running, tmp_path):
    node = Node(tmp_path, running)
    agent = node.start_agent()
    jvm = node.start_jvm("shop", "doomed-0", "app")
    agent.await_tracing(jvm.pid)
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.discard", 0, 1000)
    jvm.call("Resources.queueDropped")
    agent.await_total("suspect", 1, pod="doomed-0")
    os.kill(jvm.pid, signal.SIGKILL)
    agent.await_total("saved_captures", 1)
    assert agent.stop() == 0

    [capture] = node.host_path("/var/lib/jleakbpf").glob("*doomed-0*")
    assert node.start_agent().get(f"/captures/{capture.name}").body == capture.read_bytes()
