"""What the tests of the HTML report and of the agent's page share."""
WIDTHS = 1280, 1920
ORDER = ["verdict", "findings", "accounts", "holders", "sites", "flame", "classes", "finalizer", "gaps"]


def assert_in_order(page, report):
    """The verdict and the finding are on the first screen, and no part is there with nothing to show."""
    sections = page.sections()
    assert sections == [name for name in ORDER if name in sections]
    assert page.text("h1") == report["summary"] and page.is_on_screen("h1")
    assert ("holders" in sections) == bool(report.get("heap_survey")) and ("sites" in sections) == bool(report["sites"])
    if report["summary"].startswith(("Leak", "The finalizer")):
        assert sections[1] == "findings" and page.is_on_screen(".next")
    if report["summary"].startswith("No suspect"):
        assert "findings" not in sections and not page.all(".forecast, .band")
    if not any(site["queued"] for site in report["sites"]):
        assert "Queued" not in page.texts("th")


def heights(page, selector):
    """Of a curve's points, as shares of its chart's height."""
    points = page.one(selector).get_attribute("points").split()
    zero = float(page.one(selector).find_element("xpath", "../*[@class='grid']").get_attribute("y1"))
    return [(zero - float(point.split(",")[1])) / zero for point in points]


def assert_links_lead_to_and_fro(page, file, holder):
    """From the finding to its site, to that one's holder, and back to a site that feeds it."""
    page.follow(".finding .what a")
    site = page.one(".site.chosen").get_attribute("data-rank")
    assert file in page.text(".site.chosen code") and file in page.text(".details mark")
    assert page.is_on_screen(".site.chosen")

    page.follow(".details a")
    assert holder in "".join(page.texts("#tree > .branch:has(.chosen) summary, #tree > .chosen summary"))
    assert page.is_on_screen(".branch.chosen > summary") and len(page.texts("#trail button")) > 1

    page.follow(f".branch.chosen .feeders a[href$='site-{site}']")
    assert page.one(".site.chosen").get_attribute("data-rank") == site and page.is_on_screen(".site.chosen")
