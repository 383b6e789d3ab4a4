"""Every leak leads its report, and no healthy program has a suspect, on JVMs that nothing asks to collect."""
import os
import sqlite3
import time
from contextlib import closing

import pytest

import corpus
from cases import case
from harness.concurrent_modes import MODES
from harness.jdk import COLLECTORS, VERSIONS
from harness.jvm import workload_classes
from harness.tracer import read_report, run_tracer
from reports import account, describe, passes_through, suspects
from scenarios import ATTEMPTS

RUNS = int(os.environ.get("VERDICT_RUNS", 3))
SECONDS = 30
PAIRS = {f"{version}-{collector}": (version, [f"-XX:+Use{collector}GC"])
         for collector in COLLECTORS for version in VERSIONS}
PAIRS |= {name: (mode.version, mode.flags) for name, mode in MODES.items()}

# Handlers in Leaks.java, with their holders, and those in LookAlikes.java. `make test` runs each on its pair, if any.
LEAKS = {
    "growingMap": ("Leaks.responses", "17-G1"), "forgottenListeners": ("Leaks.listeners", None),
    "unboundedQueue": ("Leaks.jobs", "21-Shenandoah"), "manyStacks": ("Leaks.registry", None),
    "threadLocals": ('thread "main"', None), "growingBuilder": ("Leaks.log", "25-Serial"),
    "keyWithoutEquals": ("Leaks.keys", None), "classLoaders": ("Leaks.registry", None),
    "smallEntries": ("Leaks.seen", "11-Parallel"), "cancelledTasks": ("Leaks.timeouts", "25-GenZGC"),
    "fewFinalizables": ("Leaks.sockets", "8-G1"), "sharedMap": ("Leaks.responses", "21-G1"),
    "handedOver": ("Leaks.published", "17-ZGC"), "pooledStatements": ("Leaks.idleConnections", "25-G1"),
}
LOOK_ALIKES = {
    "lruCache": None, "cacheFullBeforeAttach": "21-ZGC", "oldGarbage": None, "sawtooth": "17-Parallel",
    "warmUp": "25-G1", "shortLivedThreads": None, "boundedPool": None, "weakMap": None, "trickle": None,
    "cacheStillFilling": "8-Parallel", "softValues": "17-Serial", "slowingCache": "11-G1",
}
STILL_GROWING = {"cacheStillFilling": "evicts", "softValues": "evicts", "slowingCache": "unsteady"}
REQUESTS_BEFORE_ATTACH = {"cacheFullBeforeAttach": 50_000}


def runs_of(routine_pairs):
    """Each further run of a handler has its own seed, and another JDK and collector."""
    def run(seed, index, handler):
        is_routine = bool(seed == 0 and routine_pairs[handler])
        pair = routine_pairs[handler] if is_routine else list(PAIRS)[(7 * index + 5 * seed) % len(PAIRS)]
        return case(handler, pair, *PAIRS[pair], seed, is_routine=is_routine, id=f"{handler}-{pair}-{seed}")

    runs = [run(seed, *entry) for entry in enumerate(routine_pairs) for seed in range(RUNS)]
    return pytest.mark.parametrize("handler, pair, version, flags, seed", runs)


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "trace.jleak"


@pytest.fixture
def trace_service(start_jvm, attach, capture):
    def trace(handler_class, handler, flags=(), seed=0, seconds=SECONDS, idle_seconds=0):
        jvm = start_jvm(*flags, "-Xmx256m")
        jvm.call("Service.start", handler_class, handler, seed)
        jvm.call("Service.serveAtOnce", REQUESTS_BEFORE_ATTACH.get(handler, 0))
        tracer = attach(jvm, "-o", capture)
        jvm.call("Service.serveFor", seconds)
        time.sleep(idle_seconds)
        report = tracer.stop()
        assert report["surveys"] >= 6
        return report

    return trace


def assert_leaks(report, holder, handler_class, handler):
    first = report["heap_survey"]["holders"][0]
    assert first["verdict"] == "leak" and holder in first["path"][0], report["summary"]
    assert report["summary"].startswith(f"Leak: {first['name']} grows by")
    assert describe(site for site in suspects(report) if not passes_through(site, handler_class, handler)) == []
    assert report["accounts"][0] == account(report, "heap") and account(report, "heap")["verdict"] == "leak"


def assert_names_line(report, file):
    leader = report["sites"][0]
    assert (leader["verdict"], leader["holder"]) == ("leak", 1), describe(report["sites"][:3])
    assert leader["growth_bytes_per_minute"] > 0 and f"({file}:" in report["summary"]


def assert_healthy(report):
    assert describe(suspects(report)) == [] and ".java:" not in report["summary"]
    assert {one["verdict"] for one in report["heap_survey"]["holders"] + report["accounts"]} <= {"ok", "unconfirmed"}


@runs_of({handler: pair for handler, (_, pair) in LEAKS.items()})
def test_a_leak_leads_the_report(trace_service, capture, handler, pair, flags, seed):
    report = trace_service("Leaks", handler, flags, seed)
    corpus.record(capture, "leak", handler, pair)

    assert_leaks(report, LEAKS[handler][0], "workloads.Leaks", handler)
    assert not any(passes_through(site, "workloads.LookAlikes") for site in suspects(report))
    if pair not in ("8-Serial", "8-Parallel"):  # there, C1 code allocates unseen
        assert_names_line(report, "Plugin.java" if handler == "classLoaders" else "Leaks.java")
    if handler == "growingMap":
        assert account(report, "heap")["growth_per_second"] == pytest.approx(770_000, rel=0.15)
        assert account(report, "heap")["full_in_seconds"] == pytest.approx(310, rel=0.2)


@runs_of(LOOK_ALIKES)
def test_a_healthy_program_has_no_suspect(trace_service, capture, handler, pair, flags, seed):
    report = trace_service("LookAlikes", handler, flags, seed)
    corpus.record(capture, "growing" if handler in STILL_GROWING else "level", handler, pair)

    assert_healthy(report)
    if handler in STILL_GROWING:
        assert report["heap_survey"]["holders"][0]["unconfirmed_because"] == STILL_GROWING[handler]
    if handler in ("cacheFullBeforeAttach", "warmUp", "trickle"):
        assert report["summary"].startswith("No suspect:")


@pytest.mark.parametrize("version, flag", [(17, "-XX:+UseG1GC"), case(8, "-XX:+UseConcMarkSweepGC", is_routine=False)])
def test_with_no_symbols_the_holder_alone_is_the_finding(start_jvm, attach, stripped, flag):
    jvm = start_jvm(flag, "-Xmx256m", jdk=stripped[0])
    jvm.call("Service.start", "Leaks", "growingMap", 0)
    tracer = attach(jvm, "--fail-on-leak")
    jvm.call("Service.serveFor", SECONDS)
    report = tracer.stop(status=3)

    assert_leaks(report, "Leaks.responses", "workloads.Leaks", "growingMap")
    assert all(site["source"] == "native" and site["verdict"] == "ok" for site in report["sites"])
    assert "look for the code that adds to it" in " ".join(tracer.text.split())


@pytest.mark.sweep
def test_surveys_that_yield_to_a_storm_of_thread_starts_still_convict(start_jvm, attach):
    jvm = start_jvm("-XX:+UseG1GC", "-Xmx256m")
    jvm.call("Service.start", "Leaks", "growingMap", 0)
    jvm.call("Loops.start", "thread")
    tracer = attach(jvm)
    jvm.call("Service.serveFor", 2 * SECONDS)
    report = tracer.stop()

    assert jvm.call("Loops.done") > 10_000
    assert_leaks(report, "Leaks.responses", "workloads.Leaks", "growingMap")


@pytest.mark.sweep
def test_a_holder_that_changes_hands_during_surveys_is_never_taken_for_freed(trace_service, capture):
    trace_service("Leaks", "passedAround", seconds=45)
    with closing(sqlite3.connect(capture)) as database:
        totals = [total for [total] in database.execute("SELECT heap_bytes FROM survey_moments ORDER BY seconds")]

    assert len(totals) > 15 and all(later > 0.9 * earlier for earlier, later in zip(totals, totals[1:])), totals


def test_a_leak_that_paused_with_the_load_is_still_named(trace_service, capture):
    report = trace_service("Leaks", "growingMap", seconds=24, idle_seconds=14)
    corpus.record(capture, "leak", "growingMap", "drained")

    assert_leaks(report, "Leaks.responses", "workloads.Leaks", "growingMap")
    assert_names_line(report, "Leaks.java")


@pytest.mark.parametrize("idle_seconds", [0, 8])
def test_a_few_seconds_of_modest_growth_may_be_a_warm_up(trace_service, capture, idle_seconds):
    report = trace_service("Leaks", "growingMap", seconds=8, idle_seconds=idle_seconds)
    corpus.record(capture, "growing", "briefly", f"idle-{idle_seconds}")

    assert_healthy(report)
    assert report["summary"].startswith("Unconfirmed growth: static workloads.Leaks.responses")


def test_what_was_made_at_once_between_the_first_two_surveys_does_not_grow(start_jvm, attach):
    for _ in range(ATTEMPTS):
        jvm = start_jvm()
        tracer = attach(jvm, "-i", "100ms")
        tracer.await_interim_report(lambda report: report["surveys"] >= 1)
        jvm.call("Resources.keep", 0, 77)
        report = tracer.await_interim_report(
            lambda report: any(site["live"] == 77 and site["holder"] for site in report["sites"]))
        if report["surveys"] == 2:
            break

    assert report["surveys"] == 2
    assert all(site["verdict"] == "ok" for site in report["sites"]), report["summary"]


@pytest.fixture
def run_job(jdk, capture, tmp_path):
    def run(job, *flags, options=()):
        result = run_tracer("--fail-on-leak", *options, "-o", tmp_path / "job.json", "-o", capture, "--",
                            jdk.java, *flags, "-cp", workload_classes(), "workloads.Jobs", job)
        return result.returncode, read_report(tmp_path / "job.json")

    return run


@pytest.mark.parametrize("version, collector", [(17, "G1"), (11, "Parallel"), case(21, "Z", is_routine=False)])
def test_a_leak_that_killed_the_jvm_is_named(run_job, capture, version, collector):
    status, report = run_job("fillsTheHeap", "-Xmx128m", f"-XX:+Use{collector}GC")
    corpus.record(capture, "leak", "fillsTheHeap", f"{version}-{collector}")

    assert status == 1  # the JVM's own
    assert report["heap"]["ran_out_at_seconds"] and "the heap ran out after" in report["summary"]
    assert_leaks(report, "Jobs.kept", "workloads.Jobs", "fillsTheHeap")
    assert_names_line(report, "Jobs.java")


def test_a_leak_that_killed_only_its_thread_is_still_named(run_job):
    status, report = run_job("fillsTheHeapInAThread", "-Xmx64m")

    assert status == 3 and account(report, "heap")["used"] < 10e6
    assert "has since been freed" in report["summary"] and "the heap ran out after" in report["summary"]
    assert all(passes_through(site, "workloads.Jobs", "hoard") for site in suspects(report))


def test_running_out_at_once_convicts_no_small_growth(run_job):
    _, report = run_job("warmsUpAndAsksForTooMuch", "-Xmx128m")

    assert report["heap"]["ran_out_at_seconds"] and report["heap_survey"]["holders"][0]["verdict"] == "unconfirmed"
    assert report["summary"].startswith("No verdict: nothing was seen to grow by much")
    assert_healthy(report)


def test_a_short_program_that_keeps_what_it_makes_fails_the_gate(run_job, capture):
    status, report = run_job("keepsWhatItMakes", "-Xmx2g")
    corpus.record(capture, "leak", "keepsWhatItMakes", "ended")

    assert status == 3 and report["old_collections"] < 4
    assert_leaks(report, "Jobs.kept", "workloads.Jobs", "keepsWhatItMakes")


def test_a_job_that_ends_nearly_full_and_level_passes_the_gate(run_job, capture):
    status, report = run_job("loadsThenServes", "-Xmx128m")
    corpus.record(capture, "level", "loadsThenServes", "ended")

    assert status == 0 and account(report, "heap")["used"] > 0.8 * account(report, "heap")["limit"]
    assert_healthy(report)


def test_surveys_stand_in_for_collections_that_come_too_fast_to_follow(run_job):
    status, report = run_job("collectsAllTheTime", "-Xmx64m", "-XX:+UseSerialGC", options=["--max-cpu", 0.1])

    assert report["lost"]["following_rested"] and status == 0 and report["summary"].startswith("No suspect")


def test_the_margins_of_a_strictly_periodic_loop_hold(run_job):
    status, report = run_job("periodic", "-Xmx256m", "-XX:+UseSerialGC")

    classes = {row["class"]: row["bytes"] for row in report["heap_survey"]["classes"]}
    assert status == 3 and classes["long[]"] > 25e6
    for name in "long[]", "int[]", "char[]":
        sites = [site for site in report["sites"] if site["class"] == name]
        assert sum(site["live_bytes"] - site["young_bytes"] for site in sites) <= 1.5 * classes[name] + 5e6
        if sites and name == "long[]":
            live, margin = (sum(site[key] for site in sites) for key in ("live_bytes", "live_bytes_margin"))
            assert live - margin <= 300_000 * 128 and classes[name] <= live + margin


@pytest.mark.parametrize("dropped, closing_ms", [(1, 300), (20, 10)])
def test_a_backlog_is_blamed_on_whoever_takes_the_threads_time(start_jvm, attach, capture, dropped, closing_ms):
    jvm = start_jvm("-Xmx96m", "-XX:+UseSerialGC")
    tracer = attach(jvm, "-i", "2s", "-o", capture)
    jvm.call("Finalizers.start", dropped, closing_ms)
    tracer.await_interim_report(lambda report: report["duration_seconds"] > 12 and suspects(report))
    report = tracer.stop()
    corpus.record(capture, "backlog", "dropOpen", f"{closing_ms}ms")

    assert [passes_through(site, "workloads.Finalizers", "dropOpen") for site in suspects(report)] == [True]
    assert report["sites"][0]["finalizer_share"] > 0.75 and "of its time goes to" in report["summary"]
    assert any(site["queued"] for site in report["sites"] if passes_through(site, "workloads.Finalizers", "dropClosed"))
    assert (report["accounts"][0]["name"], report["accounts"][0]["verdict"]) == ("finalizer_queue", "backlog")
    assert {one["verdict"] for one in report["heap_survey"]["holders"] if "Finalizer.queue" in one["name"]} <= {"ok"}


def test_a_last_finalize_with_nothing_behind_it_is_no_suspect(start_jvm, attach):
    jvm = start_jvm("-Xmx96m")
    tracer = attach(jvm, "-i", "300ms", "--fail-on-leak")
    jvm.call("Finalizers.closeLast")
    tracer.await_interim_report(lambda report: report["finalizer_queue"]["stuck"])
    jvm.exit()
    report = tracer.await_report(status=0)

    assert report["finalizer_queue"]["stuck"] and report["summary"].startswith("No suspect")
