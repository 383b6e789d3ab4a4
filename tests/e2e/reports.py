"""Reads JSON reports, and compares them with what tests/workloads/Resources.java knows."""
import math
import struct
from collections import namedtuple

RESOURCE = "workloads.Resource"
BLOCKER = "workloads.Blocker"
MAGIC = 0x5AFE
EXACT = "--max-cpu", 100  # for a flood that is to be counted exactly, whatever it costs

Counts = namedtuple("Counts", "live queued freed unknown", defaults=(0, 0, 0, 0))
Tag = namedtuple("Tag", "serial site stamp magic")


def site_number(stack):
    """The number that the frames of Sites.java spell."""
    bits = [{"zero": "0", "one": "1"}.get(frame["method"], "") for frame in stack]
    return int("".join(bits), 2)


def sites_of(report, class_name):
    return [site for site in report["sites"] if site["class"] == class_name]


def counts_of(site):
    return Counts(*(site[field] for field in Counts._fields))


def resource_counts(report):
    """{site number: Counts}. A number has one stack for each command that used it; these are added up."""
    totals = {}
    for site in sites_of(report, RESOURCE):
        number = site_number(site["stack"])
        totals[number] = Counts(*map(sum, zip(totals.get(number, Counts()), counts_of(site))))
    return totals


def losses(report):
    """Without the breaks in sampling and armed probes and the surveys given up, which depend on a workload's pace."""
    return {reason: count for reason, count in report["lost"].items()
            if count and reason not in ("sampling_rested", "armed_rested", "survey_failed")}


def suspects(report):
    return [site for site in report["sites"] if site["verdict"] in ("backlog", "leak")]


def assert_within_margin(sites, live):
    """Twice the 95% margin, which chance passes once in 10,000 times. An exact site has none."""
    margin = math.hypot(*(site["live_margin"] for site in sites))
    reported, unknown = (sum(site[field] for site in sites) for field in ("live", "unknown"))
    assert reported - 2 * margin <= live <= reported + unknown + 2 * margin, f"{reported} +/- {margin:.0f}"
    assert margin == 0 or not all(site["exact"] for site in sites)


def passes_through(site, class_name, method=None):
    return any(frame["class"] == class_name and method in (None, frame["method"]) for frame in site["stack"])


def describe(sites):
    """Short enough to read in a failed assertion."""
    return [f"{site['verdict']}: {site['live_bytes']:,} bytes of {site['class']} "
            + " ".join(map(as_java_prints, site["stack"][:4])) for site in sites]


def position(frame):
    return frame["class"], frame["method"], frame["file"], frame["line"]


def as_java_prints(frame):
    return "at {}.{}({}:{})".format(*position(frame))


def spelled_out(name, characters="\x1b\n"):
    return "".join(f"\\u{ord(c):04x}" if c in characters else c for c in name)


def tag_at(jvm, address):
    if jvm.jdk.is_openj9:
        header_bytes, forwarded = 16 if "-Xnocompressedrefs" in jvm.flags else 8, 4
    else:
        header_bytes, forwarded = 8 if "-XX:+UseCompactObjectHeaders" in jvm.flags else 16, 3
    memory = jvm.read_memory(address, header_bytes + 8)
    tag = Tag(*struct.unpack_from("<IBBH", memory, header_bytes))
    assert tag.magic == MAGIC, f"no Resource is at {address:#x}"
    assert memory[0] & forwarded != forwarded, f"the Resource at {address:#x} has moved on"
    return tag


def locate_objects(jvm, report, census):
    """Looks at each Resource that --objects lists. Returns {site number: {serial: its entry in the report}}."""
    found = {number: {} for number in range(len(census["sites"]))}
    kept = [set(truth["kept"]) for truth in census["sites"]]
    for site in sites_of(report, RESOURCE):
        number = site_number(site["stack"])
        states = [entry["state"] for entry in site["objects"]]
        if site["exact"]:
            assert (states.count("live"), states.count("queued")) == (site["live"], site["queued"])
        for entry in site["objects"]:
            tag = tag_at(jvm, int(entry["address"], 16))
            assert tag.site == number, f"{entry} is another site's object"
            assert tag.serial not in found[number], f"{entry} is listed twice"
            if tag.serial in kept[number]:
                assert tag.stamp == census["stamp"], f"{entry} is a stale copy"
                assert entry["state"] == "live"
            found[number][tag.serial] = entry
    ids = [entry["id"] for objects in found.values() for entry in objects.values()]
    assert len(set(ids)) == len(ids)
    return found


def assert_exact(jvm, report, census, dropped_are_queued=True, first_serials=None):
    """Every count and identity must be right.

    Without a full collection, a dropped object may be either live or queued. For a site that was in use during
    the attach, first_serials[number] is the range in which its first captured serial must lie.
    """
    assert losses(report) == {}
    assert all(site["exact"] for site in sites_of(report, RESOURCE))
    counts, found = resource_counts(report), locate_objects(jvm, report, census)
    for number, truth in enumerate(census["sites"]):
        reported = counts.get(number, Counts())
        first = truth["created"] - sum(reported)
        assert first in (first_serials or {}).get(number, [0]), f"site {number}: {reported}"
        kept, dropped = ([serial for serial in truth[fate] if serial >= first] for fate in ("kept", "dropped"))
        assert sorted(found[number]) == sorted(kept + dropped), f"site {number}"
        assert reported.unknown == 0
        if dropped_are_queued:
            assert (reported.live, reported.queued) == (len(kept), len(dropped)), f"site {number}"
        ids_by_birth = [entry["id"] for _, entry in sorted(found[number].items())]
        assert ids_by_birth == sorted(ids_by_birth), f"objects of site {number} swapped ids"


def account(report, name):
    [found] = [one for one in report["accounts"] if one["name"] == name]
    return found


def leaking(report):
    return [one["name"] for one in report["accounts"] if one["verdict"] == "leak"]
