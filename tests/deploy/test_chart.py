"""The Helm chart renders what the kustomize base does, and a real API server takes it."""
import json
import subprocess

import pytest
import yaml

from node import DEPLOY
from servers import NAMESPACE, STRICTLY, ControlPlane, helm, program

CHART = DEPLOY / "helm/jleakbpf"
OPERATOR = ["--set=podMonitor.enabled=true", "--set=prometheusRule.enabled=true"]
EVERY_VALUE = {
    "image": {"repository": "registry.example/jleakbpf", "tag": "7"}, "imagePullSecrets": [{"name": "pull"}],
    "namespace": {"name": "tracing"}, "extraArgs": ["--namespace=shop-*", "--match=a: b"], "tokenSecret": "token",
    "resources": {"limits": {"memory": "2Gi"}}, "nodeSelector": {"pool": "java"}, "tolerations": [],
    "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
        {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "shop"}}}]}},
    "priorityClassName": "low", "podAnnotations": {"team": "sre"}, "profiles": {"pyroscope": False, "parca": False},
    "networkPolicy": {"namespaces": ["metrics"], "apiServer": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]},
    "podMonitor": {"enabled": True, "labels": {"release": "stack"}, "interval": "15s"},
    "prometheusRule": {"enabled": True, "labels": {"release": "stack"}},
}


def by_kind(text):
    objects = list(filter(None, yaml.safe_load_all(text)))
    assert len({each["kind"] for each in objects}) == len(objects)
    return {each["kind"]: each for each in objects}


@pytest.fixture
def render(tmp_path):
    return lambda *options, chart=CHART: by_kind(helm(tmp_path, "template", "jleakbpf", chart, *options))


@pytest.fixture
def every_value(tmp_path):
    (tmp_path / "values.json").write_text(json.dumps(EVERY_VALUE))
    return f"--values={tmp_path}/values.json"


@pytest.fixture(scope="module")
def cluster(running, tmp_path_factory):
    """Knows the Prometheus Operator's two kinds, and the fields of theirs that the chart may use."""
    cluster = ControlPlane(tmp_path_factory.mktemp("cluster"), running)
    cluster.kubectl("apply", "--filename", DEPLOY.parent / "tests/deploy/operator_kinds.yaml", check=True)
    cluster.kubectl("wait", "--for=condition=established", "customresourcedefinitions", "--all", check=True)
    return cluster


def test_lint_has_no_warning(tmp_path, every_value):
    for options in [], [every_value]:
        assert "0 chart(s) failed" in helm(tmp_path, "lint", "--strict", CHART, *options)


def test_by_default_it_renders_the_base(render):
    base = subprocess.check_output([program("kubectl"), "kustomize", DEPLOY / "kubernetes"], text=True)
    assert render() == by_kind(base)


def test_the_rules_are_the_alerts_in_a_packaged_chart_too(render, tmp_path):
    helm(tmp_path, "package", CHART, "--destination", tmp_path)
    [package] = tmp_path.glob("*.tgz")
    alerts = yaml.safe_load((DEPLOY / "prometheus/alerts.yaml").read_text())
    assert render(*OPERATOR)["PrometheusRule"]["spec"] == alerts
    assert render(*OPERATOR, chart=package)["PrometheusRule"]["spec"] == alerts


def test_the_monitor_scrapes_as_the_job_does(render):
    objects = render(*OPERATOR)
    monitor, pod = objects["PodMonitor"]["spec"], objects["DaemonSet"]["spec"]["template"]
    [endpoint] = monitor["podMetricsEndpoints"]
    [job] = yaml.safe_load((DEPLOY / "prometheus/prometheus.yaml").read_text())["scrape_configs"]

    assert monitor["selector"]["matchLabels"] == pod["metadata"]["labels"]
    assert endpoint["port"] == pod["spec"]["containers"][0]["ports"][0]["name"]
    assert endpoint["honorLabels"] is job["honor_labels"] is True
    assert [(rule["sourceLabels"], rule["targetLabel"]) for rule in endpoint["relabelings"]] == [
        (rule["source_labels"], rule["target_label"]) for rule in job["relabel_configs"] if "target_label" in rule]


def test_each_value_takes_effect(render, every_value):
    assert EVERY_VALUE.keys() == yaml.safe_load((CHART / "values.yaml").read_text()).keys()
    objects = render(every_value)
    template = objects["DaemonSet"]["spec"]["template"]
    pod, [container] = template["spec"], template["spec"]["containers"]
    [endpoint] = objects["PodMonitor"]["spec"]["podMetricsEndpoints"]

    assert {each["metadata"].get("namespace", each["metadata"]["name"]) for each in objects.values()} == {"tracing"}
    assert container["image"] == "registry.example/jleakbpf:7" and container["resources"]["limits"]["memory"] == "2Gi"
    assert container["args"][-3:] == ["--token-file=/etc/jleakbpf/token", *EVERY_VALUE["extraArgs"]]
    assert container["volumeMounts"][-1] == {"name": "token", "mountPath": "/etc/jleakbpf", "readOnly": True}
    assert pod["volumes"][-1] == {"name": "token", "secret": {"secretName": "token"}}
    assert all(pod[key] == EVERY_VALUE[key] for key in ("imagePullSecrets", "tolerations", "priorityClassName"))
    assert pod["affinity"]["podAffinity"] == EVERY_VALUE["affinity"]["podAffinity"]
    assert pod["nodeSelector"]["pool"] == "java" and template["metadata"]["annotations"] == {"team": "sre"}
    assert objects["NetworkPolicy"]["spec"]["ingress"][0]["from"] == [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "metrics"}}},
        {"ipBlock": {"cidr": "192.0.2.0/24"}}]
    assert endpoint["interval"] == "15s"
    assert endpoint["authorization"] == {"credentials": {"name": "token", "key": "token"}}
    assert all(objects[kind]["metadata"]["labels"] == {"release": "stack"} for kind in ("PodMonitor", "PrometheusRule"))


def test_a_policy_that_names_nobody_admits_nobody(render):
    policy = render('--set-json=networkPolicy={"namespaces": [], "apiServer": []}')["NetworkPolicy"]["spec"]
    assert "Ingress" in policy["policyTypes"] and "ingress" not in policy
    assert "NetworkPolicy" not in render("--set=networkPolicy.enabled=false")


def test_every_value_passes_strict_validation(cluster, tmp_path, every_value):
    manifests = helm(tmp_path, "template", "jleakbpf", CHART, every_value)
    result = cluster.kubectl("apply", "--filename=-", "--output=name", *STRICTLY, input=manifests)
    assert (result.returncode, result.stderr, len(result.stdout.split())) == (0, "", 5)

    misspelt = cluster.kubectl("apply", "--filename=-", *STRICTLY, input=manifests.replace("honorL", "honourL"))
    assert misspelt.returncode != 0 and "unknown field" in misspelt.stderr


def test_it_installs_and_upgrades_and_its_pod_is_admitted(cluster):
    def installed():
        kinds = "daemonsets,networkpolicies,podmonitors,prometheusrules"
        return len(cluster.kubectl("get", kinds, NAMESPACE, "--output=name", check=True).stdout.split())

    assert "kubectl label" not in cluster.helm("install", "jleakbpf", CHART)
    assert installed() == 2
    cluster.add_agent_pod(9464)
    cluster.helm("upgrade", "jleakbpf", CHART, *OPERATOR)
    assert installed() == 4


def test_it_installs_into_a_namespace_that_helm_makes(cluster):
    notes = cluster.helm("install", "own", CHART, "--namespace=own", "--create-namespace", "--set=namespace.name=own")
    assert "kubectl label namespace own pod-security.kubernetes.io/enforce=privileged" in notes
    cluster.kubectl("get", "daemonset/jleakbpf", "--namespace=own", check=True)
