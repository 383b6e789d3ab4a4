"""Pages in headless Chromium. If PICTURES names a folder, the pages that are checked leave their pictures there."""
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from harness.needs import leave_out

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync"]
SCREENS = {1280: 800, 1400: 900, 1920: 1080}
# Text that leaves its section, chart or tile, and labels of a chart that cover each other.
FIND_CUT_TEXT = """
    const faults = [], page = document.documentElement, walker = document.createTreeWalker(page, NodeFilter.SHOW_TEXT);
    const within = (a, b) => Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom) < 1;
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
    while (walker.nextNode()) {
        const text = walker.currentNode, range = document.createRange();
        const box = text.parentElement.closest("section, svg, td, .tile, .card, body");
        range.selectNodeContents(text);
        if (box && text.data.trim() && text.parentElement.checkVisibility() &&
            !within(range.getBoundingClientRect(), box.getBoundingClientRect())) faults.push(text.data);
    }
    const labels = [...document.querySelectorAll("svg text")];
    for (const [i, a] of labels.entries()) for (const b of labels.slice(0, i)) {
        if (meet(a.getBoundingClientRect(), b.getBoundingClientRect())) faults.push(a.textContent, b.textContent);
    }
    return faults;
"""


@contextmanager
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        leave_out("Chromium is missing: run `sudo scripts/install-packages readers`")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(driver), options=options) as browser:
        yield browser


class Page:
    def __init__(self, browser, address, width=1280):
        self.browser, self.width = browser, width
        self._set_screen(SCREENS[width])
        browser.get("about:blank")
        browser.get(address)

    def _set_screen(self, height):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                     {"width": self.width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        """Of those that are shown."""
        return self.run("return [...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())"
                        ".map(each => (each.innerText ?? each.textContent).trim())", selector)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def sections(self):
        """The ids of those that are shown, from the top."""
        return self.run("return [...document.querySelectorAll('section')].filter(each => each.checkVisibility())"
                        ".sort((a, b) => a.offsetTop - b.offsetTop).map(each => each.id)")

    def is_on_screen(self, selector):
        return self.run("const {top, bottom} = arguments[0].getBoundingClientRect();"
                        "return top > -1 && top < bottom && bottom < innerHeight + 1", self.one(selector))

    def follow(self, selector):
        """Clicks a link to a place in the page, and waits until the page has heard of it."""
        self.one(selector).click()
        self.browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def assert_whole(self, name=None):
        """Nothing is cut off, no name became markup, and there was no script error or refused request."""
        if name and os.environ.get("PICTURES"):
            self._set_screen(self.run("return document.documentElement.scrollHeight"))
            self.browser.save_screenshot(str(Path(os.environ["PICTURES"]) / f"{name}-{self.width}.png"))
            self._set_screen(SCREENS[self.width])
        assert self.run(FIND_CUT_TEXT) == []
        assert self.all("img, body script:not(:nth-last-child(-n+2))") == []
        assert self.browser.get_log("browser") == []
        assert not {"undefined", "NaN", "null"} & set(self.text("body").replace(",", " ").split())
