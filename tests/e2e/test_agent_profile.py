"""The node's profile, as `go tool pprof` fetches it, against what Alloy, Pyroscope and Parca need of one."""
import os
import re
import shutil
import subprocess
from collections import namedtuple
from datetime import datetime, timezone

import pytest

from harness.agent import Agent, new_tag
from harness.needs import leave_out
from harness.waiting import DEADLINE_S, wait_until
from reports import RESOURCE
from scenarios import pile_up

SCRAPED_SITES = 2000
# Alloy knows a sample by its addresses and labels alone.
Sample = namedtuple("Sample", "addresses labels names made held")


@pytest.fixture
def tag():
    return new_tag()


@pytest.fixture
def agent(running, tag, new_folder):
    return running.enter_context(Agent(["--max-cpu", 100], tag, new_folder("agent")))


@pytest.fixture
def scrape(agent, tmp_path):
    """Returns the text of `pprof -raw`, and its samples."""
    go = shutil.which("go") or leave_out("go is missing: run `sudo scripts/install-packages readers`")

    def run(name):
        raw = subprocess.run([go, "tool", "pprof", "-raw", f"http://127.0.0.1:{agent.port}/debug/pprof/{name}"],
                             env={**os.environ, "PPROF_TMPDIR": str(tmp_path)}, capture_output=True, text=True,
                             timeout=DEADLINE_S, check=True).stdout
        places = {number: place for number, *place in re.findall(r"^ *(\d+): (0x\w+) M=1 (.*) s=\d+", raw, re.M)}
        rows = re.findall(r"^ *(\d+) +\d+ +(\d+) +\d+: ([\d ]+)\n((?: +\w+:\[.*\n)*)", raw, re.M)
        return raw, [Sample(addresses=tuple(places[number][0] for number in stack.split()),
                            labels=frozenset(re.findall(r"(\w+):\[(.*?)\]", labels)),
                            names=tuple(places[number][1] for number in stack.split()), made=int(made), held=int(held))
                     for made, held, stack, labels in rows]

    return run


def counts(samples, jvm, field):
    return {(sample.addresses, sample.labels): getattr(sample, field) for sample in samples if getattr(sample, field)
            and sample.names[0].split()[0] == RESOURCE and ("pid", str(jvm.pid)) in sample.labels}


def test_two_scrapes_differ_by_what_was_made_between_them(agent, scrape, start_jvm, tag):
    """Sites 1 and 2 have stacks of one depth, and the first changes its verdict."""
    busy, quiet = start_jvm(tag), start_jvm(tag)
    agent.await_tracing(busy.pid)
    agent.await_tracing(quiet.pid)
    busy.call("Resources.discard", 1, 30)
    busy.call("Resources.discard", 2, 20)
    busy.call("Resources.finalizeDropped")
    busy.call("Resources.keep", 3, 40)
    quiet.call("Resources.keep", 3, 5)
    agent.await_total("site_live_objects", 45, **{"class": RESOURCE})
    _, before = scrape("allocs")
    pile_up(busy, {1: 200})
    agent.await_total("site_verdict", 1, verdict="backlog", **{"class": RESOURCE})
    agent.await_total("site_queued_objects", 200, **{"class": RESOURCE})
    began = datetime.now(timezone.utc).replace(microsecond=0)
    raw, after = scrape("heap")

    earlier = counts(before, busy, "made")
    assert sorted(count - earlier[key] for key, count in counts(after, busy, "made").items()) == [0, 0, 200]
    assert {count: ("verdict", "backlog") in labels for (_, labels), count in counts(after, busy, "held").items()} == {
        200: True, 40: False}
    assert list(counts(after, quiet, "held").values()) == [5]
    assert len({sample.addresses for sample in after}) == len({sample.names for sample in after})
    assert all(("main_class", "workloads.Driver") in sample.labels for sample in after)

    assert "PeriodType: space bytes" in raw and "Duration:" not in raw
    assert "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt]" in raw
    taken = "".join(re.search(r"^Time: (\S+ [\d:]+)\S* (\S+)", raw, re.M).groups())
    assert datetime.strptime(taken, "%Y-%m-%d %H:%M:%S%z") >= began


def test_sites_beyond_the_bound_add_up(agent, scrape, start_jvm, tag):
    jvm = start_jvm(tag)
    agent.await_tracing(jvm.pid)
    jvm.call("Exhibits.createOnManyStacks", 3000)
    wait_until(lambda: agent.total("site_live_objects") >= 3000, "they are published")

    def agrees_with_the_metrics():
        samples = scrape("allocs")[1]
        return sum(sample.held for sample in samples) == agent.total("site_live_objects") and samples

    samples = wait_until(agrees_with_the_metrics, "no object is missing")
    [rest] = [sample for sample in samples if sample.names[0].startswith("[other sites]")]
    assert len(samples) == 2 * SCRAPED_SITES + 1 and rest.held >= 3000 - SCRAPED_SITES and not rest.made


def test_a_node_without_jvms_has_an_empty_profile_and_none_has_a_delta(agent, scrape):
    assert scrape("allocs?gc=1")[1] == []
    for query in "seconds=14", "gc=1&seconds=14":
        refusal = agent.get(f"/debug/pprof/allocs?{query}")
        assert refusal.status == 400 and b"Leave out `seconds`" in refusal.body
    assert agent.get("/debug/pprof/profile").status == 404
