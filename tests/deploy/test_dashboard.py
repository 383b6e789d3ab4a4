"""The dashboard's queries, on a Prometheus that finds the agent through a real API server."""
import json
import re
import time

import pytest

from node import DEPLOY, NODE_NAME
from servers import ControlPlane, Prometheus

DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"]}
TABLE = DASHBOARD["panels"][0]
DEFAULTS = {each["name"]: each.get("allValue", each["query"]) for each in DASHBOARD["templating"]["list"]}
VERDICTS = {"files-0": "leak", "heap-0": "leak", "stuck-0": "backlog", "odd-0": "untraced", "healthy-0": "ok"}
TRACED = VERDICTS.keys() - {"odd-0"}
FLAGS = {"heap-0": ["-Xmx768m"], "healthy-0": ["-Xmx48m", "-XX:+UseSerialGC"]}
DESCRIPTORS, QUEUED = 16_000, 1000
PATIENCE_S = 300  # the agent surveys rarely


def interpolate(text, **variables):
    values = {**DEFAULTS, "__rate_interval": "1m", **variables}
    return re.sub(r"\$\{?([a-z_]+)(?::raw\})?", lambda match: values[match[1]], text)


def answer(prometheus, panel, **variables):
    [target] = panel["targets"]
    return [{**series["metric"], "Value": float(series["value"][1])}
            for series in prometheus.query(interpolate(target["expr"], **variables))]


def table(prometheus, **variables):
    """Its rows, under the titles of its columns."""
    titles = TABLE["transformations"][0]["options"]["renameByName"]
    return [{titles[label]: value for label, value in row.items()} for row in answer(prometheus, TABLE, **variables)]


@pytest.fixture(scope="module")
def agent(node):
    return node.start_agent()


@pytest.fixture(scope="module")
def jvms(node, agent):
    """{pod: Jvm}. They go on working until the tests end."""
    node.start_impostor("bank", "odd-0", "app")
    jvms = {pod: node.start_jvm("shop", pod, "app", *FLAGS.get(pod, ["-Xmx256m"]),
                                launcher=["/usr/bin/prlimit", f"--nofile={DESCRIPTORS}"]) for pod in sorted(TRACED)}
    for jvm in jvms.values():
        agent.await_tracing(jvm.pid)
    jvms["files-0"].call("Outside.leak", "pipe")
    jvms["stuck-0"].call("Blocker.block", "SLEEP")
    jvms["stuck-0"].call("Resources.discard", 0, QUEUED)
    jvms["stuck-0"].call("Resources.queueDropped")
    for pod, handler in {"healthy-0": ("LookAlikes", "oldGarbage"), "heap-0": ("Leaks", "growingMap")}.items():
        jvms[pod].call("Service.start", *handler, 0)
        jvms[pod].process.stdin.write(b"Service.serveFor 3600\n")  # without waiting for its reply
    return jvms


@pytest.fixture(scope="module")
def cluster(running, agent, tmp_path_factory):
    cluster = ControlPlane(tmp_path_factory.mktemp("cluster"), running)
    cluster.kubectl("apply", "--kustomize", DEPLOY / "kubernetes", check=True)
    cluster.add_agent_pod(agent.port)
    return cluster


@pytest.fixture(scope="module")
def prometheus(running, jvms, cluster, tmp_path_factory):
    """Once each JVM has its verdict."""
    prometheus = running.enter_context(Prometheus(tmp_path_factory.mktemp("prometheus"), cluster=cluster))
    deadline = time.monotonic() + PATIENCE_S
    while {row.get("Pod"): row["Verdict"] for row in table(prometheus)} != VERDICTS:
        assert time.monotonic() < deadline, table(prometheus)
        time.sleep(1)
    return prometheus


def test_it_opens_on_every_jvm_by_time_until_full(prometheus, jvms):
    rows = table(prometheus)
    files, heap, stuck, odd, healthy = rows

    assert TABLE["gridPos"]["y"] == 0 and TABLE["options"]["sortBy"] == [{"displayName": "Full in", "desc": False}]
    assert [row["Pod"] for row in rows] == list(VERDICTS)
    assert [row.get("Account") for row in rows] == ["descriptors", "heap", None, None, None]
    assert files["Full in"] < heap["Full in"] < stuck["Full in"] < odd["Full in"] < healthy["Full in"]
    assert {row["Pod"]: int(row["Pid"]) for row in rows if row is not odd} == {pod: jvms[pod].pid for pod in TRACED}
    assert [row["Namespace"] for row in rows] == ["shop", "shop", "shop", "bank", "shop"]
    assert {(row["Node"], row["Container"], row["Agent"]) for row in rows} == {(NODE_NAME, "app", "agent")}

    assert re.fullmatch(r"Leak of descriptors.*: <pipe> made at workloads\.Outside\.\w+:\d+", files["Finding"])
    assert re.fullmatch(r"Leak in static workloads\.Leaks\.responses(: \S+ made at workloads\.Leaks\.growingMap:\d+)?",
                        heap["Finding"])
    assert re.fullmatch(r"The finalizer thread is stuck: \S+ made at workloads\.Blocker\.\w+:\d+", stuck["Finding"])
    assert re.match("Not traced: .*no VMStructs", odd["Finding"]) and "odd-0" not in odd["Finding"]
    assert healthy["Finding"] == "No suspect"


def test_the_time_is_the_workloads_own(prometheus, jvms):
    """Each step keeps both ends of a pipe."""
    left = DESCRIPTORS - 2 * jvms["files-0"].call("Outside.kept")
    per_second = 2 * jvms["files-0"].call("Outside.stepsPerMinute") / 60
    assert table(prometheus)[0]["Full in"] == pytest.approx(left / per_second, rel=0.3)


def test_every_setting_of_the_table_names_a_column_and_only_times_are_shown(prometheus):
    rows = table(prometheus)
    settings = {override["matcher"]["options"]: {each["id"]: each["value"] for each in override["properties"]}
                for override in TABLE["fieldConfig"]["overrides"]}
    blanked = settings["Full in"]["mappings"][0]["options"]

    assert settings.keys() == rows[0].keys()
    assert all((blanked["from"] <= row["Full in"] <= blanked["to"]) == ("Account" not in row) for row in rows)


def test_a_finding_keeps_its_series_while_its_figures_change(prometheus):
    time.sleep(30)
    for pod, most in {"stuck-0": 1, "odd-0": 1, "files-0": 2, "heap-0": 2}.items():  # a holder or line may be found
        assert 1 <= len(prometheus.query(f'count_over_time(jleakbpf_finding{{pod="{pod}"}}[25s])')) <= most
    assert prometheus.query('changes(jleakbpf_account_full_in_seconds{pod="files-0"}[25s]) >= 2')


def test_the_variables_list_and_choose_jvms(prometheus):
    listed = {}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", interpolate(variable["query"])).groups()
            listed[variable["name"]] = set(prometheus.get(f"label/{label}/values", **{"match[]": selector}))

    assert listed == {"node": {NODE_NAME}, "namespace": {"shop", "bank"}, "pod": VERDICTS.keys()}
    assert [row["Pod"] for row in table(prometheus, namespace="bank")] == ["odd-0"]
    assert [row["Pod"] for row in table(prometheus, pod="(healthy-0|heap-0)")] == ["heap-0", "healthy-0"]
    assert table(prometheus, node="another") == []


def test_a_straight_link_opens_the_report_or_says_why_there_is_none(prometheus, agent, jvms):
    pages = {row["Pod"]: agent.get(row["Report"].removeprefix(f"http://127.0.0.1:{agent.port}"))
             for row in table(prometheus, api_proxy="")}

    assert {pod for pod, page in pages.items() if page.status == 200} == TRACED
    assert all(re.search(rb"\b%d\b" % jvm.pid, pages[pod].body) for pod, jvm in jvms.items())
    assert b"no VMStructs" in pages["odd-0"].body


def test_the_default_link_leads_the_api_server_to_the_agents_pod(prometheus, agent, jvms, cluster):
    """It finds the pod's address, and goes no further, as it never proxies to loopback."""
    path = f"/api/v1/namespaces/jleakbpf/pods/agent:{agent.port}/proxy/jvms/{jvms['files-0'].pid}/report.html"
    assert table(prometheus)[0]["Report"] == "http://127.0.0.1:8001" + path
    assert table(prometheus, api_proxy="https://k8s.example/a/")[0]["Report"] == "https://k8s.example/a" + path
    assert "address not allowed" in cluster.kubectl("get", "--raw", path).stderr
    assert "not found" in cluster.kubectl("get", "--raw", path.replace("/agent:", "/another:")).stderr


def test_an_agent_outside_kubernetes_gets_straight_links(running, agent, jvms, tmp_path):
    prometheus = running.enter_context(Prometheus(tmp_path, port=agent.port))
    [row] = prometheus.wait_until(lambda: table(prometheus, pod="stuck-0"), "it has scraped the agent")
    assert row["Report"] == f"http://127.0.0.1:{agent.port}/jvms/{jvms['stuck-0'].pid}/report.html"


def test_every_other_panel_shows_what_the_jvms_do(prometheus):
    answers = {title: answer(prometheus, panel) for title, panel in PANELS.items() if panel is not TABLE}

    def by(title, label="pod"):
        """The largest value for each value of the label."""
        return {row[label]: row["Value"] for row in sorted(answers.pop(title), key=lambda row: row["Value"])}

    counts = {"JVMs with a suspect": 3, "Stuck finalizers": 1, "Traced JVMs": 4, "JVMs that cannot be traced": 1,
              "Agents that do not answer": 0}
    assert {title: answers.pop(title)[0]["Value"] for title in counts} == counts
    assert {"files-0", "stuck-0"} <= by("Suspect sites, by growth").keys() <= TRACED - {"healthy-0"}
    for title, pod in {"Live bytes of the largest sites": "heap-0", "Open descriptors": "files-0",
                       "Accounts against their limits": "files-0"}.items():
        values = by(title)
        assert max(values, key=values.get) == pod, title
    for title in "Finalizer queue", "Queued objects by site":
        assert {pod: value for pod, value in by(title).items() if value} == {"stuck-0": pytest.approx(QUEUED, abs=5)}
    assert 0 < by("Heap held")["heap-0"] < 0.5
    assert by("Direct memory").keys() == by("Old collections").keys() == TRACED
    assert "site_table_full" in by("What could not be followed", "reason")
    assert by("Resident memory by part", "part")["heap"] > 10 << 20
    assert not answers, "each panel has an assertion"
