"""The manual names all that the program offers, and its links lead somewhere."""
import json
import re

import pytest

from harness.agent import Agent, new_tag
from harness.manual import BLOCK, CHECKOUT, PAGES, quoted_words
from harness.tracer import run_tracer


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    assert [page for page in CHECKOUT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_usage_has_exactly_the_options_of_the_help():
    options = set(re.findall(r"--[a-z][-a-z]+", run_tracer("--help").stdout))
    assert {word for word in quoted_words("docs/usage.md") if re.match("--[a-z]", word)} == options


def test_every_field_and_loss_of_a_report_is_named(start_jvm, attach):
    jvm = start_jvm()
    jvm.call("Handles.prepare")
    tracer = attach(jvm, "--objects", "-i", "500ms")
    jvm.call("Handles.keep", "buffer", 5)
    jvm.call("Blocker.block", "SLEEP")
    tracer.await_interim_report(lambda report: report["heap_survey"] and report["finalizer_queue"]["finalizing"])
    lost = set(tracer.stop()["lost"])
    fields = keys_in(json.loads(tracer.report_path.read_text())) - lost

    assert len(fields) > 100 and fields - quoted_words("docs/json.md") == set()
    assert lost - quoted_words("docs/reading-a-report.md") == set()


def test_every_metric_and_alert_is_named(start_jvm, tmp_path):
    tag = new_tag()
    start_jvm(tag)
    with Agent([], tag, tmp_path) as agent:
        agent.await_total("jvm_info", 1)
        metrics = set(re.findall(r"^# TYPE jleakbpf_(\w+)", agent.get("/metrics").body.decode(), re.M))
    alerts = set(re.findall(r"alert: (\w+)", (CHECKOUT / "deploy/prometheus/alerts.yaml").read_text()))

    assert len(metrics) > 30 and metrics - quoted_words("docs/agent.md") == set()
    assert len(alerts) > 10 and alerts - quoted_words("docs/kubernetes.md") == set()
