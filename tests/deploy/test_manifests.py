"""A real API server accepts the manifests, and systemd the unit."""
import socket
import subprocess

import pytest

from harness.tracer import tracer_path
from node import CAPABILITIES, CONTAINER, DEPLOY, POD, TEMPLATE
from servers import NAMESPACE, STRICTLY, ControlPlane, Prometheus


@pytest.fixture(scope="module")
def cluster(running, tmp_path_factory):
    cluster = ControlPlane(tmp_path_factory.mktemp("cluster"), running)
    cluster.applied = cluster.kubectl("apply", "--kustomize", DEPLOY / "kubernetes", "--output=name", *STRICTLY)
    return cluster


def test_the_base_is_accepted_with_no_warning(cluster):
    assert (cluster.applied.returncode, cluster.applied.stderr) == (0, "")
    assert cluster.applied.stdout.split() == [
        "namespace/jleakbpf", "daemonset.apps/jleakbpf", "networkpolicy.networking.k8s.io/jleakbpf"]


def test_a_misspelt_field_would_be_refused(cluster):
    manifest = (DEPLOY / "kubernetes/daemonset.yaml").read_text().replace("hostPID", "hostPid")
    result = cluster.kubectl("apply", NAMESPACE, "--filename=-", *STRICTLY, input=manifest)
    assert result.returncode != 0 and "unknown field" in result.stderr


def test_the_pod_is_admitted_and_prometheus_discovers_it(cluster, running, tmp_path):
    """Pod security is enforced on pods, and not on the DaemonSet that makes them."""
    port = running.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]  # takes the scrapes
    cluster.add_agent_pod(port)
    prometheus = running.enter_context(Prometheus(tmp_path, cluster=cluster))
    [target] = prometheus.wait_until(lambda: prometheus.get("targets")["activeTargets"], "the pod is discovered")
    assert target["scrapeUrl"] == f"http://127.0.0.1:{port}/metrics"


def test_the_profilers_annotations_name_the_agents_port():
    annotations, [port] = TEMPLATE["metadata"]["annotations"], CONTAINER["ports"]
    assert annotations["profiles.grafana.com/memory.port_name"] == port["name"]
    assert annotations["parca.dev/port"] == str(port["containerPort"])


def test_the_manifest_names_this_version():
    version = subprocess.check_output([tracer_path(), "--version"], text=True).split()[1]
    assert POD["containers"][0]["image"] == f"localhost/jleakbpf:{version}"


def test_the_unit_is_valid_and_has_the_daemonsets_capabilities(tmp_path):
    unit = (DEPLOY / "systemd/jleakbpf.service").read_text()
    (tmp_path / "jleakbpf.service").write_text(unit.replace("/usr/local/bin/jleakbpf", tracer_path()))
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", tmp_path / "jleakbpf.service"],
                            capture_output=True, text=True)

    assert result.returncode == 0 and "jleakbpf" not in result.stderr, result.stderr
    assert "CapabilityBoundingSet=" + " ".join(f"CAP_{name}" for name in CAPABILITIES) in unit.splitlines()
