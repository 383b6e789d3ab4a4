"""Reads which kinds of collection a JVM really ran."""
import re

KINDS = {  # as JDK 8 and later ones word them
    "young": r"\[GC \(Allocation Failure\)|\(young\)|Pause Young",
    "mixed": r"\(mixed\)|\(Mixed\)",
    "full": r"Full GC|Pause Full",
    "remark": r"GC remark|Pause Remark.*ms",
    "requested": r"System\.gc\(\)",
    "failed": r"(?i)promotion failed|to-space exhausted|evacuation failure|--\[PSYoungGen",
    "cycle": r"(Garbage|Minor|Major) Collection \(.*->|Pause Final Mark",
    "degenerated": r"Pause Degenerated",
    "old marking": r"Concurrent marking \(Old\).*ms",
    "stall": r"Allocation Stall \(",
}
OPENJ9_KINDS = {
    "young": r'<gc-op [^>]*type="scavenge"',
    "full": r'<gc-op [^>]*type="mark"',
    "failed": r"aborted collection",
    "compaction": r'<gc-op [^>]*type="compact"',
    "nursery shrank": r'<heap-resize [^>]*type="contract" space="nursery"',
    "nursery grew": r'<heap-resize [^>]*type="expand" space="nursery"',
    "concurrent marking": r"<concurrent-global-final",
}


class GcLog:
    def __init__(self, path):
        self.path, self._kinds = path, KINDS

    def flags(self, jdk):
        if jdk.is_openj9:
            self._kinds = OPENJ9_KINDS
            return [f"-Xverbosegclog:{self.path}"]
        if jdk.version == 8:
            return [f"-Xloggc:{self.path}", "-XX:+PrintGCDetails"]
        return [f"-Xlog:gc,gc+promotion:file={self.path}"]

    def overlaps(self):
        """How many of generational ZGC's minor collections ran inside a major one."""
        majors = re.findall(r"Major Collection \([^)]*\)+$(.*?)Major Collection", self.path.read_text(), re.M | re.S)
        return sum(len(re.findall(r"Minor Collection.*->", inside)) for inside in majors)

    def count(self, kind):
        return len(re.findall(self._kinds[kind], self.path.read_text()))
