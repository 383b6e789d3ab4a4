"""The HTML report, in headless Chromium."""
import gzip
import time
from pathlib import Path

import pytest

from cases import case
from harness.agent import Fleet, new_tag
from harness.tracer import read_report, run_survey, run_tracer
from harness.waiting import wait_until
from pages import WIDTHS, assert_in_order, assert_links_lead_to_and_fro, heights
from reports import BLOCKER, RESOURCE, spelled_out
from scenarios import pile_up

FIXTURES = Path(__file__).parents[1] / "fixtures"
FRAME_HEIGHT = 20
# Captures of real servers and libraries, and the account that each must chart.
CHARTED = {"leak.audit.tomcat": "Heap", "leak.fillsTheHeap.17-G1": "Heap", "backlog.dropOpen.10ms": "Finalizer queue",
           "outside.guilty.direct_memory.unpooled": "Direct memory", "steady.tomcat.warm": "Heap"}


def column(page, title):
    number = page.texts("#columns th").index(title)
    return page.texts(f".site td:nth-child({number + 1})")


def sort_by(page, title):
    [button] = [button for button in page.all("th button") if button.text == title]
    button.click()


def search(page, words):
    page.run("arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))",
             page.one("#search"), words)


def click_flame(page, depth):
    """Clicks the widest frame at this depth, and returns what the page says of it."""
    page.run("""
        const [canvas, y] = arguments, {left, top} = canvas.getBoundingClientRect();
        canvas.dispatchEvent(new MouseEvent('click', {clientX: left + 1, clientY: top + y}));
    """, page.one("canvas"), (depth + 0.5) * FRAME_HEIGHT)
    return page.one("#flame-status").text


def area(element):
    return element.rect["width"] * element.rect["height"]


@pytest.fixture
def render(tmp_path):
    """Returns the page of a recorded capture, and its JSON report."""
    def rendered(name):
        capture, path = tmp_path / "trace.jleak", tmp_path / "report.html"
        capture.write_bytes(gzip.decompress((FIXTURES / f"{name}.jleak.gz").read_bytes()))
        result = run_tracer("report", capture, "-o", path, "-o", path.with_suffix(".json"))
        assert result.returncode == 0, result.stderr
        return path, read_report(path.with_suffix(".json"))

    return rendered


@pytest.mark.parametrize("name", [case(name, is_routine=name in CHARTED) for name in sorted(
    path.name.removesuffix(".jleak.gz") for path in (FIXTURES / "corpus").iterdir())])
def test_a_recorded_trace_leads_with_its_finding_and_its_account(render, open_page, name):
    path, report = render(f"corpus/{name}")
    for width in WIDTHS:
        page = open_page(path, width)
        page.assert_whole(name)
        assert_in_order(page, report)
        assert name not in CHARTED or page.text("#chart h2").startswith(f"{CHARTED[name]}: ")
    for number in range(len(page.all(".card:enabled"))):
        card = page.all(".card:enabled")[number]
        title = card.text.splitlines()[0]
        card.click()
        assert page.text("#chart h2").startswith(f"{title}: ")
        page.assert_whole()


def test_a_leak_is_charted_to_its_limit_and_linked_to_its_holder(render, open_page):
    path, report = render("corpus/leak.growingMap.17-G1")
    page, heap = open_page(path), report["accounts"][0]

    limit = heights(page, ".forecast")[-1]
    assert page.one(".forecast").get_attribute("points").split(",")[-1] == page.one(".limit").get_attribute("y1")
    assert heights(page, ".curve")[-1] / limit == pytest.approx(heap["used"] / heap["limit"], rel=0.01)
    assert len(heights(page, ".curve")) <= report["surveys"]
    assert_links_lead_to_and_fro(page, "Leaks.java", "Leaks.responses")

    page = open_page(f"{path.as_uri()}#site-2")
    assert page.one(".site.chosen").get_attribute("data-rank") == "2" and page.is_on_screen(".site.chosen")
    open_page(f"{path.as_uri()}#jvm-9/site-0/holder-x").assert_whole()


def test_a_version_1_capture_has_a_page(render, open_page):
    path, report = render("version-1")
    page = open_page(path)

    page.assert_whole("version-1")
    assert_in_order(page, report)
    assert page.text("#chart h2").startswith(f"Finalizer queue: {report['finalizer_queue']['length']:,}")


def test_the_page_tells_the_story_and_keeps_names_as_text(start_jvm, attach, open_page, tmp_path):
    jvm = start_jvm()
    tracer = attach(jvm, "--objects", "-i", "300ms", "-o", tmp_path / "report.html")
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.keep", 0, 300)
    jvm.call("Resources.discard", 1, 200)
    jvm.call("Resources.queueDropped")
    names = jvm.call("Exhibits.createWithMarkup")
    tracer.await_interim_report(lambda report: report["finalizer_queue"]["stuck"])
    report = tracer.stop()
    page = open_page(tmp_path / "report.html")

    assert_in_order(page, report)
    assert f"{BLOCKER}.finalize" in page.text(".thread")
    assert "Objects made before the attach have no site" in page.text("#gaps")
    [threads] = [account["used"] for account in report["accounts"] if account["name"] == "threads"]
    assert f"Threads\n{threads}" in page.text("#cards")
    assert page.text("#chart .legend b") == str(report["finalizer_queue"]["length"])
    assert column(page, "Class and line")[0].startswith(BLOCKER)
    page.one("#more").click()
    blocker_first = sorted(report["sites"], key=lambda site: not site["blocker"])
    assert [cell.split("\n")[0] for cell in column(page, "Class and line")][:100] == \
        [spelled_out(site["class"]) for site in blocker_first[:100]]

    search(page, f"{RESOURCE} finalizable")
    sort_by(page, "Live")
    assert column(page, "Live") == ["300", "–"]
    sort_by(page, "Live")
    assert column(page, "Queued") == ["200", "–"]

    [site] = [site for site in report["sites"] if (site["class"], site["queued"]) == (RESOURCE, 200)]
    page.one(".site button").click()
    assert [line.split("(")[0] for line in page.one(".stack").text.splitlines()] == \
        ["at {class}.{method}".format(**frame) for frame in site["stack"][site["own_constructors"]:]]
    assert site["objects"][0]["address"] in page.one(".objects").text
    assert "and 100 more" in page.one(".objects").text
    page.one(".site button").click()
    assert not page.all(".details")

    page.one("#flame-weight [value=held]").click()
    page.one("#flame-order [value=classes]").click()
    assert click_flame(page, 1) == f"{RESOURCE}: 500 objects, 100.0%"
    page.one("#flame-reset").click()
    assert page.one("#flame-status").text.startswith("All: 500 objects")

    search(page, "<script> finalizable")
    page.one(".site button").click()
    assert column(page, "Class and line")[0].startswith(spelled_out(names["class"]))
    assert f"{spelled_out(names['thread'])} (1)" in page.one(".details").text
    assert click_flame(page, 1).startswith(spelled_out(names["class"]))
    page.assert_whole()
    assert "default-src 'none'" in page.one("meta[http-equiv]").get_attribute("content")

    search(page, "no-such-name")
    assert (page.all(".site"), page.one("#flame-status").text) == ([], "These sites hold nothing.")


def test_ten_thousand_sites_stay_usable_and_small(start_jvm, attach, open_page, tmp_path):
    path = tmp_path / "report.html"
    jvm = start_jvm()
    tracer = attach(jvm, "-o", path)
    jvm.call("Exhibits.createOnManyStacks", 10_000)
    report = tracer.stop()
    assert len(report["sites"]) >= 10_000
    assert path.stat().st_size < 2_500_000

    began = time.monotonic()
    page = open_page(path)
    sort_by(page, "Class and line")
    search(page, "Exhibits$Item finalizable")
    assert page.one("#matches").text == f"10,000 of {len(report['sites']):,}"
    assert click_flame(page, 20).startswith("workloads.Exhibits.")
    page.one("#more").click()
    assert len(page.all(".site")) == 200
    page.assert_whole()
    print(f"{path.stat().st_size:,} bytes; {time.monotonic() - began:.2f} s")


def test_a_page_may_hold_several_jvms_or_none(start_jvm, running, new_folder, open_page, tmp_path):
    tag, path = new_tag(), tmp_path / "report.html"
    running.enter_context(Fleet(["--all", "-o", path], tag, new_folder("none"))).stop()
    page = open_page(path)
    page.assert_whole()
    assert page.text("main") == "No JVM was traced."

    calm, stuck = start_jvm(tag), start_jvm(tag)
    fleet = running.enter_context(Fleet(["--all", "-i", "300ms", "-o", path], tag, new_folder("two")))
    for jvm in calm, stuck:
        fleet.await_tracing(jvm.pid)
    calm.call("Resources.keep", 0, 77)
    pile_up(stuck, {1: 300})
    wait_until(lambda: path.exists() and b"thread is stuck" in path.read_bytes(), "the page shows it")
    fleet.stop()
    page = open_page(path)

    page.assert_whole("several")
    assert f"pid {stuck.pid}" in page.browser.title and "stuck" in page.text("h1")
    page.follow("#jvms a:not([aria-current])")
    assert f"pid {calm.pid}" in page.browser.title and "findings" not in page.sections()
    assert "77" in column(page, "Live") and "Queued" not in page.texts("th")
    page.follow("#jvms a:not([aria-current])")
    page.follow(".finding a")
    assert BLOCKER in page.text(".site.chosen")
    page.assert_whole()


@pytest.mark.parametrize("command", ["heap", "why"])
def test_holders_open_along_their_paths_and_their_picture_zooms(start_jvm, open_page, tmp_path, command):
    jvm, path = start_jvm("-Xmx256m"), tmp_path / "heap.html"
    jvm.call("Crowd.gather", 10_000)
    thread = spelled_out(jvm.call("Exhibits.createWithMarkup")["thread"])
    jvm.call("Service.start", "Leaks", "threadLocals", 0)
    jvm.call("Service.serveAtOnce", 3000)
    source = ["-p", jvm.pid] if command == "heap" else [jvm.dump_heap(tmp_path / "<img>.hprof")]
    found, _ = run_survey(tmp_path, command, *source, "-o", path)
    first = found["holders"][0]

    for width in WIDTHS:
        page = open_page(path, width)
        page.assert_whole(command)
        assert page.sections() == ["verdict", *["accounts"] * (command == "heap"), "holders", "classes"]
        assert not page.all(".badge"), "one survey shows no trend"
        assert page.text("h1").startswith("The largest holder is static workloads.Crowd.orders")
        assert page.texts(".branch[open] > summary code") == first["path"]
        assert found["classes"][0]["class"] in page.texts("#classes tbody tr")[0]
        assert area(page.one(".tile")) / area(page.one("#treemap")) == \
            pytest.approx(first["counted_bytes"] / found["reachable_bytes"], rel=0.02)

    [journal] = [holder for holder in found["holders"] if holder["name"].endswith("Service.journal")]
    page.one(".tile[title*='Crowd.services']").click()
    assert page.texts(".branch.chosen > summary code") == journal["path"][:1] and len(page.texts("#trail button")) == 2
    assert "Crowd.orders" not in page.text("#treemap") and area(page.one(".tile")) > area(page.one("#treemap")) / 2
    page.one("#trail button").click()
    assert "Crowd.orders" in page.one(".tile").text

    page = open_page(path)
    [root] = [row for row in page.all("#tree > .branch:not([open])") if thread in row.text]
    root.click()
    [local] = [holder for holder in found["holders"][:5] if spelled_out(holder["path"][0]) in root.text]
    assert root.get_attribute("open") and spelled_out(local["path"][1]) in root.text
    page.assert_whole()
