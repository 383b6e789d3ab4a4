"""Reads which kinds of collection a JVM really ran."""
import re

KINDS = {  # as JDK 8 and later ones word them
    "young": r"\[GC \(Allocation Failure\)|\(young\)|Pause Young",
    "mixed": r"\(mixed\)|\(Mixed\)",
    "full": r"Full GC|Pause Full",
    "remark": r"GC remark|Pause Remark.*ms",
    "requested": r"System\.gc\(\)",
    "failed": r"(?i)promotion failed|to-space exhausted|evacuation failure|--\[PSYoungGen",
}


class GcLog:
    def __init__(self, path):
        self.path = path

    def flags(self, jdk):
        if jdk.version == 8:
            return [f"-Xloggc:{self.path}", "-XX:+PrintGCDetails"]
        return [f"-Xlog:gc,gc+promotion:file={self.path}"]

    def count(self, kind):
        return len(re.findall(KINDS[kind], self.path.read_text()))
