"""The HTML report, in headless Chromium."""
import json
import os
import re
import shutil
import time

import pytest

from harness.needs import leave_out
from harness.tracer import run_survey
from reports import BLOCKER, RESOURCE, spelled_out

BROWSER_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--window-size=1280,900"]
FRAME_HEIGHT = 20


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def column(self, number):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('.site')].map(row => row.cells[arguments[0]].innerText)", number)

    def sort_by(self, title):
        [button] = [button for button in self.all("th button") if button.text == title]
        button.click()

    def search(self, words):
        self.browser.execute_script("arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))",
                                    self.one("#search"), words)

    def click_flame(self, depth):
        """Clicks the widest frame at this depth, and returns what the page says of it."""
        self.browser.execute_script("""
            const [canvas, y] = arguments, {left, top} = canvas.getBoundingClientRect();
            canvas.dispatchEvent(new MouseEvent('click', {clientX: left + 1, clientY: top + y}));
        """, self.one("canvas"), (depth + 0.5) * FRAME_HEIGHT)
        return self.one("#flame-status").text


@pytest.fixture
def open_page():
    """A script's error, or anything that the page's policy blocks, fails the test."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        leave_out("Chromium is missing: run `sudo scripts/install-packages readers`")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in BROWSER_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(driver), options=options) as browser:
        yield lambda path: Page(browser, path)
        assert browser.get_log("browser") == []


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

    assert page.one(".verdict.backlog h1").text == report["summary"]
    assert f"{BLOCKER}.finalize" in page.one("#finalizer").text
    assert "Objects made before the attach have no site. Trace while" in page.one("#gaps").text
    [threads] = [account["used"] for account in report["accounts"] if account["name"] == "threads"]
    assert f"threads\n{threads}" in page.one("#facts").text.lower()
    assert page.all("#queue-chart .band") and page.all("#live-chart .band") and page.all(".old-collection")
    assert page.one("#queue-chart .legend b").text == str(report["finalizer_queue"]["length"])
    blocker_first = sorted(report["sites"], key=lambda site: not site["blocker"])
    assert [cell.split("\n")[0] for cell in page.column(2)] == \
        [spelled_out(site["class"]) for site in blocker_first[:100]]

    page.search(f"{RESOURCE} finalizable")
    page.sort_by("Live")
    assert page.column(3) == ["300", "–"]
    page.sort_by("Live")
    assert page.column(4) == ["200", "–"]

    [site] = [site for site in report["sites"] if (site["class"], site["queued"]) == (RESOURCE, 200)]
    page.one(".site").click()
    assert [line.split("(")[0] for line in page.one(".stack").text.splitlines()] == \
        ["at {class}.{method}".format(**frame) for frame in site["stack"][site["own_constructors"]:]]
    assert site["objects"][0]["address"] in page.one(".objects").text
    assert "and 100 more" in page.one(".objects").text
    page.one(".site").click()
    assert not page.all(".details")

    page.one("#flame-weight [value=held]").click()
    page.one("#flame-order [value=classes]").click()
    assert page.click_flame(1) == f"{RESOURCE}: 500 objects, 100.0%"
    page.one("#flame-reset").click()
    assert page.one("#flame-status").text.startswith("All: 500 objects")

    page.search("<script> finalizable")
    page.one(".site").click()
    assert page.column(2)[0].startswith(spelled_out(names["class"]))
    assert f"{spelled_out(names['thread'])} (1)" in page.one(".details").text
    assert page.click_flame(1).startswith(spelled_out(names["class"]))
    assert (len(page.all("script")), page.all("img")) == (2, [])
    assert "default-src 'none'" in page.one("meta[http-equiv]").get_attribute("content")

    page.search("no-such-name")
    assert (page.column(0), page.one("#flame-status").text) == ([], "Nothing is live or queued.")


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
    page.sort_by("Class and line")
    page.search("Exhibits$Item finalizable")
    assert page.one("#matches").text == f"10,000 of {len(report['sites']):,}"
    assert page.click_flame(20).startswith("workloads.Exhibits.")
    page.one("#more").click()
    assert len(page.column(0)) == 200
    print(f"{path.stat().st_size:,} bytes; {time.monotonic() - began:.2f} s")


def test_a_page_may_hold_several_jvms_or_none(start_jvm, attach, open_page, tmp_path):
    path = tmp_path / "report.html"
    attach(start_jvm(), "-o", path).stop()
    before, packed, after = re.split(r'(?<=id="data">)([^<]*)', path.read_text("utf-8"))
    data = json.loads(packed)
    [jvm] = data["jvms"]

    def page_of(*jvms):
        path.write_text(before + json.dumps({**data, "jvms": jvms}) + after, "utf-8")
        return open_page(path)

    page = page_of(jvm, {**jvm, "pid": 7, "collections": 1234})
    assert len(page.all(".verdict")) == 2 and "1,234" not in page.one("#facts").text
    page.one(".verdict button:enabled").click()
    assert "1,234" in page.one("#facts").text and "pid 7" in page.browser.title
    assert page_of().one(".verdict").text == "No JVM was traced."


def test_the_page_of_a_survey_opens_each_holder_along_its_path(start_jvm, open_page, tmp_path):
    jvm, path = start_jvm("-Xmx256m"), tmp_path / "heap.html"
    jvm.call("Crowd.gather", 10_000)
    found, _ = run_survey(tmp_path, "heap", "-p", jvm.pid, "-o", path)
    page = open_page(path)

    assert page.one(".verdict").text.startswith("The largest holder is static workloads.Crowd.orders")
    assert [step.text for step in page.all(".holder[open] li")] == found["holders"][0]["path"]
    page.one("#holders > button").click()
    assert len(page.all(".holder")) == len(found["holders"])
    assert found["classes"][0]["class"] in page.one("#classes tbody tr").text
