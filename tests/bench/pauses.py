"""Measures what 3,000,000 tracked objects add to each kind of pause.

Two JVMs go through the same pauses in turns, and one is traced. Their difference is lost in the noise of a long pause,
so the kernel's own timing of the probes that run inside it is given too.
"""
import argparse
import re
import statistics
from collections import defaultdict
from contextlib import ExitStack

from accounts import seconds_by_program, timing_bpf
from harness.jdk import find_jdk
from harness.tracer import Tracer
from rounds import jvm_in_folder, summary

FLAGS = ["-Xms2g", "-Xmx2g", "-Xmn64m", "-XX:+AlwaysPreTouch", "-XX:+ExplicitGCInvokesConcurrent"]
OUTSIDE_PAUSES = re.compile("on_(sample|finalizable|handle|thread_exit|g1_(marking|before|after|concurrent))")
PAUSES = {"mixed": r"Young \(Mixed\)", "young": "Young", "remark": "Remark", "full": "Full"}
YOUNG_PAUSES_PER_ROUND = 12  # enough for every mixed pause after a marking


class Pair:
    def __init__(self, plain, traced, tracer):
        self._plain, self._traced, self._tracer = plain, traced, tracer
        self.pauses = defaultdict(list)

    def call(self, *command):
        for jvm in self._plain, self._traced:
            jvm.call(*command)

    def measure(self, kinds, *command):
        """The probes' time in all of the command's pauses is put down to the one of these kinds."""
        before_ms = self._probes_ms()
        plain, traced = (_run_pause(jvm, kinds, command) for jvm in (self._plain, self._traced))
        if traced:
            self.pauses[traced[0]].append({"own": plain[1] if plain and plain[0] == traced[0] else None,
                                           "traced": traced[1], "probes": self._probes_ms() - before_ms})

    def _probes_ms(self):
        return 1e3 * sum(seconds for name, seconds in seconds_by_program(self._tracer.process.pid).items()
                         if not OUTSIDE_PAUSES.match(name))


def _run_pause(jvm, kinds, command):
    logged = len(jvm.gc_log.path.read_text())
    jvm.call(*command)
    log = jvm.gc_log.path.read_text()[logged:]
    return next(((kind, float(match[1])) for kind in kinds
                 if (match := re.search(rf"Pause {PAUSES[kind]}.* ([\d.]+)ms", log))), None)


def losses_of(tracer):
    written = tracer.await_interim_report(bool)["duration_seconds"]
    report = tracer.await_interim_report(lambda report: report["duration_seconds"] > written)
    return {reason: count for reason, count in report["lost"].items() if count} or "nothing"


def measure(collector, arguments):
    with ExitStack() as stack:
        flags = [f"-XX:+Use{collector}GC", *FLAGS]
        (plain, _), (traced, folder) = (stack.enter_context(jvm_in_folder(find_jdk(arguments.jdk), flags, log_gc=True))
                                        for _ in range(2))
        tracer = stack.enter_context(Tracer(traced.pid, ["--max-cpu", 99, "-i", "10s"], folder))
        tracer.await_tracing()
        pair = Pair(plain, traced, tracer)
        pair.call("Hoard.keepAmongBallast", arguments.objects)
        pair.call("Heap.collectYoung", 20)
        for part in range(arguments.rounds):
            pair.call("Hoard.releaseBallast", part, arguments.rounds)
            if collector == "G1":
                pair.measure(["remark"], "Heap.collectFully")
            for _ in range(YOUNG_PAUSES_PER_ROUND):
                pair.measure(["mixed", "young"], "Heap.collectYoung", 1)
        lost_before_full = losses_of(tracer)
        for _ in range(arguments.rounds):
            pair.measure(["full"], "Work.diagnose", "gcClassHistogram", "-all=false")
        lost = losses_of(tracer)
    print(f"{collector}, with {arguments.objects:,} objects; lost before the full pauses: {lost_before_full}; "
          f"after them: {lost}")
    for kind, pauses in pair.pauses.items():
        paired = [pause for pause in pauses if pause["own"]]
        own = statistics.median(pause["own"] for pause in paired)
        print(f"    {len(pauses)} {kind}: {own:.1f} ms untraced; "
              f"longer by {summary([pause['traced'] - pause['own'] for pause in paired], 1)}; "
              f"in the probes {summary([pause['probes'] for pause in pauses], 2)}", flush=True)
        if kind == "full":
            print("        in turn, the probes' share of an untraced one: "
                  + ", ".join(f"{pause['probes'] / pause['own']:.0%}" for pause in paired))


def main():
    collectors = ["G1", "Parallel", "Serial"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--objects", type=int, default=3_000_000)
    parser.add_argument("--jdk", type=int, default=17, choices=[11, 17, 21, 25])
    parser.add_argument("--only", choices=collectors, nargs="+")
    arguments = parser.parse_args()
    for collector in arguments.only or collectors:
        with timing_bpf():
            measure(collector, arguments)


if __name__ == "__main__":
    main()
