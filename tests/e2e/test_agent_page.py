"""The agent's page and the reports that it links to, in headless Chromium."""
import json
import subprocess
import time

import pytest

from harness.agent import Agent, new_tag
from harness.jvm import workload_classes
from harness.natives import load_natives
from harness.waiting import wait_until
from pages import WIDTHS, assert_in_order, assert_links_lead_to_and_fro, heights
from reports import BLOCKER, suspects
from scenarios import pile_up

MARKUP = "<img><script>&amp;" + "Long" * 20


@pytest.fixture
def jar_with_markup(jdk, tmp_path):
    jar = tmp_path / f"{MARKUP}.jar"
    subprocess.run([jdk.home / "bin/jar", "cfe", jar, "workloads.Driver", "-C", workload_classes(), "."], check=True)
    return jar


def check_stuck(page):
    assert BLOCKER in page.text(".what") and f"{BLOCKER}.finalize" in page.text(".thread")
    assert page.text("#findings").count(page.text(".next")) == 1
    assert page.text("#chart h2").startswith("Finalizer queue: 300")
    assert len(page.all(".finding")) == 1 and not page.all(".band"), "those that only wait are not blamed"


def check_heap(page):
    assert "Leaks.responses" in page.text(".held-by") and "Leaks.growingMap(" in page.text("div.finding mark")
    assert page.text("#chart h2").startswith("Heap: ") and page.texts(".alarm")[0] == "limit 268.4 MB"
    assert heights(page, ".curve") == sorted(heights(page, ".curve")), "garbage would make a sawtooth"
    assert max(heights(page, ".band")) > 0.5, "the leak is no hairline"
    assert_links_lead_to_and_fro(page, "Leaks.java", "Leaks.responses")


def check_native(page):
    assert "<malloc in libblocks.so>" in page.text("div.finding .what")
    assert "Outside.guilty(" in page.text("div.finding .made")
    assert page.text("#chart h2").startswith("Native memory: ") and max(heights(page, ".band")) > 0.5
    page.follow(".legend a")
    assert "<malloc in libblocks.so>" in page.text(".site.chosen")


def check_healthy(page):
    """An agent spreads its first surveys at random over minutes."""
    assert page.text("h1").startswith(("No suspect", "No verdict on the heap: no survey"))
    assert page.texts(".card")[0].startswith("Heap")
    assert not {"findings", "finalizer"} & set(page.sections()) and "Finalizer queue" not in page.text("#cards")
    assert MARKUP in page.text("#verdict > p")


def test_the_most_urgent_jvm_is_first_and_its_report_leads_with_the_finding(
        start_jvm, start_impostor, running, new_folder, jar_with_markup, open_page):
    tag = new_tag()
    healthy = start_jvm(tag, "-Xmx256m", "-jar", jar_with_markup)
    native, heap, stuck = (start_jvm(tag, "-Xmx256m") for _ in range(3))
    load_natives(native, new_folder("natives"))
    native.call("Outside.leak", "malloc")
    heap.call("Service.startServing", "Leaks", "growingMap")
    healthy.call("Service.startServing", "LookAlikes", "boundedPool")
    start_impostor("libjvm.so", name=tag)
    data = new_folder("data")
    (data / f"20240101T000000Z_{'Main' * 50}_1.jleak").touch()
    agent = running.enter_context(Agent(["--data-dir", data], tag, new_folder("agent")))
    agent.await_tracing(stuck.pid)
    pile_up(stuck, {1: 300})

    def report_of(jvm):
        answer = agent.get(f"/jvms/{jvm.pid}/report.json")
        return json.loads(answer.body)["jvms"][0] if answer.status == 200 else {"sites": []}

    for jvm in stuck, native, heap:
        wait_until(lambda: suspects(report_of(jvm)) or time.sleep(1), "it has a suspect")
    cases = {"stuck-finalizer": (stuck, check_stuck), "heap-leak": (heap, check_heap),
             "native-leak": (native, check_native), "healthy": (healthy, check_healthy)}

    for width in *WIDTHS, 1400:
        page = open_page(f"http://127.0.0.1:{agent.port}/", width)
        page.assert_whole("agent")
        assert page.sections() == ["jvms", "saved"] and page.is_on_screen(".jvm:last-child")
        links = [link.get_attribute("href") for link in page.all(".jvm b a")]
        assert [int(link.split("/")[-2]) for link in links] == [jvm.pid for jvm, _ in cases.values()]
        assert page.texts(".badge") == ["backlog", "leak", "leak"] and MARKUP in page.text(".jvm:last-child")
        assert [text.split()[0] for text in page.texts(".jvm td:first-child b")] == ["full", "full", "Not"]
        for link, (name, (jvm, check)) in zip(links if width in WIDTHS else [], cases.items()):
            page = open_page(link, width)
            page.assert_whole(name)
            assert_in_order(page, {**report_of(jvm), "summary": page.text("h1")})
            check(page)
            page.assert_whole()
