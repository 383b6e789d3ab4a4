"""On OpenJ9: the queue, holders, accounts and the other commands. The imported tests run here on that JVM."""
import re
import subprocess

import pytest

import test_accounts
import test_finalizer_queue
import test_verdicts
from harness.agent import Agent, new_tag
from harness.needs import needed_openj9
from harness.tracer import run_survey, run_tracer
from harness.waiting import wait_until
from reports import EXACT, Counts, losses, resource_counts, suspects
from scenarios import pile_up
from test_accounts import start  # noqa: F401
from test_finalizer_queue import test_a_slow_finalizer_is_a_backlog_but_not_stuck  # noqa: F401
from test_finalizer_queue import test_finalizable_objects_that_are_kept_are_a_leak  # noqa: F401
from test_gate import gate, jar, suite, test_a_forked_test_of_three_seconds_fails_the_build  # noqa: F401
from test_options import test_class_filters_by_glob_with_dots_or_slashes, test_events_stream_every_birth  # noqa: F401
from test_sampling import test_a_flood_of_finalizable_objects_is_thinned_without_bias  # noqa: F401
from test_verdicts import capture, trace_service  # noqa: F401
from test_without_probes import hobble, test_leaks_get_their_holder_and_account  # noqa: F401

COUNT = 30_000
UNFOLLOWED = ["-Xgcpolicy:balanced", "-Xgcpolicy:metronome", "-Xgc:concurrentScavenge"]


@pytest.fixture
def jdk():
    return needed_openj9()


@pytest.mark.parametrize("way", test_finalizer_queue.WAYS)
def test_a_stuck_finalizer_is_the_headline(start_jvm, attach, way):
    test_finalizer_queue.test_a_stuck_finalizer_is_the_headline(start_jvm, attach, way)


def test_a_queue_of_a_million_is_read_between_collections_or_else_counted(start_jvm, attach):
    jvm = start_jvm("-Xmx512m", "-Xmn8m")
    early = attach(jvm, *EXACT)
    pile_up(jvm, {0: 600_000, 1: 400_000})
    jvm.call("Background.collectYoung", 500)
    report = early.stop()
    assert resource_counts(report) == {0: Counts(queued=600_000), 1: Counts(queued=400_000)}
    assert "queue_unread" not in losses(report)

    jvm.call("Background.collectYoung", 0)
    late = attach(jvm, "-i", "1s")
    late.await_interim_report(lambda report: report["finalizer_queue"]["stuck"])
    report = late.stop()
    assert report["lost"]["queue_unread"] and report["summary"].startswith("The finalizer thread is stuck")
    assert report["finalizer_queue"]["length"] == pytest.approx(1_000_000, abs=2000)


@pytest.mark.parametrize("kind", test_accounts.LEAKS)
def test_a_leak_is_named_with_its_account_and_line(request, attach, tmp_path, kind):
    test_accounts.test_a_leak_is_named_with_its_account_and_line(request.getfixturevalue("start"), attach, tmp_path,
                                                                 kind)


@pytest.mark.parametrize("handler, flag", [("growingMap", "-Xnocompressedrefs"), ("cancelledTasks", "-Xjit"),
                                           ("threadLocals", "-Xgcpolicy:optthruput")])
def test_a_leak_in_the_heap_has_its_holder_and_line(request, handler, flag):
    report = request.getfixturevalue("trace_service")("Leaks", handler, [flag])

    test_verdicts.assert_leaks(report, test_verdicts.LEAKS[handler][0], "workloads.Leaks", handler)
    test_verdicts.assert_names_line(report, "Leaks.java")


@pytest.mark.parametrize("flag", ["-Xcompressedrefs", "-Xnocompressedrefs", "-Xgcpolicy:optavgpause", *UNFOLLOWED[:2]])
def test_a_survey_counts_as_the_jvm_does(start_jvm, tmp_path, flag):
    jvm = start_jvm("-Xmx512m", flag)
    jvm.call("Crowd.gather", COUNT)
    found, _ = run_survey(tmp_path, "heap", "-p", jvm.pid)
    histogram = subprocess.check_output([jvm.jdk.home / "bin/jcmd", str(jvm.pid), "GC.class_histogram"], text=True)

    assert [one["entries"] for one in found["holders"] if "Crowd" in one["name"]].count(COUNT) == 5
    [linked] = [one for one in found["holders"] if one["name"].endswith("Crowd.linked")]
    arrays, nodes = linked["classes"]
    objects, size = map(int, re.search(r"(\d+) +(\d+) +java.util.LinkedList.Node$", histogram, re.M).groups())
    assert (arrays["objects"], nodes["objects"], nodes["bytes"]) == (COUNT, COUNT, COUNT * size // objects)
    assert arrays["bytes"] / COUNT - 10 * 8 in (8, 16, 24)  # the histogram has only the headers of arrays


@pytest.mark.parametrize("flag", UNFOLLOWED)
def test_other_policies_get_what_needs_no_identity(request, start_jvm, attach, flag):
    report = request.getfixturevalue("trace_service")("Leaks", "growingMap", [flag])
    holder = report["heap_survey"]["holders"][0]
    assert (holder["name"], holder["verdict"]) == ("static workloads.Leaks.responses", "leak")

    jvm = start_jvm("-Xmx256m", flag)
    tracer = attach(jvm)
    pile_up(jvm, {0: 700})
    report = tracer.stop()
    assert sum(resource_counts(report)[0]) == 700 and resource_counts(report)[0].freed == 0
    assert report["finalizer_queue"]["stuck"] and report["finalizer_queue"]["length"] >= 700
    assert "we do not follow objects under OpenJ9" in " ".join(tracer.text.split())
    assert "-XX:" not in tracer.text


def test_list_doctor_and_the_agent_know_it(start_jvm, running, tmp_path):
    tag = new_tag()
    jvm = start_jvm(tag)
    listed, doctor = run_tracer("list", f"--match={tag}"), run_tracer("doctor", "-p", jvm.pid)
    assert re.search(rf"{jvm.pid} +workloads.Driver .*OpenJ9 gencon .* yes", listed.stdout)
    assert doctor.returncode == 0 and "OpenJ9 gencon" in doctor.stdout

    agent = running.enter_context(Agent([], tag, tmp_path))
    agent.await_tracing(jvm.pid)
    pile_up(jvm, {0: 700})
    wait_until(lambda: agent.total("finalizer_queue_length", pid=jvm.pid) >= 700, "the agent has read the queue")
    assert agent.stop() == 0


@pytest.mark.parametrize("closing_millis, headline", [(600_000, "stuck in"), (20, "finalizer")])
def test_a_queue_that_filled_the_heap_stays_the_finding(start_jvm, attach, closing_millis, headline):
    """The finalizer thread starts only after the attach, and nothing looks for it once the JVM has ended."""
    jvm = start_jvm("-Xmx32m", "-Xdump:none")
    tracer = attach(jvm, "--fail-on-leak")
    jvm.call("Finalizers.fillHeap", closing_millis, 12)
    jvm.process.kill()
    report = tracer.await_report(status=3)

    assert headline in report["summary"] and "Finalizers$Upload" in report["summary"], report["summary"]
    assert report["finalizer_queue"]["stuck"] == (closing_millis > 1000)
    assert {site["class"] for site in suspects(report)} <= {"workloads.Finalizers$Upload", "byte[]"}


def test_a_local_list_holds_its_nodes(start_jvm, tmp_path):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Locals.holdLinked", 100_000)
    holder = run_survey(tmp_path, "heap", "-p", jvm.pid)[0]["holders"][0]

    assert 'thread "linker"' in holder["name"] and holder["entries"] == pytest.approx(100_000, rel=0.05)
