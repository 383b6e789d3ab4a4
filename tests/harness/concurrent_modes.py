"""The modes of the concurrent collectors."""
from collections import namedtuple

Mode = namedtuple("Mode", "version name flags")
ZGC, SHENANDOAH = "-XX:+UseZGC", "-XX:+UseShenandoahGC"
MODES = {
    "17-ZGC": Mode(17, "ZGC", [ZGC]),
    "21-ZGC": Mode(21, "ZGC", [ZGC]),
    "21-GenZGC": Mode(21, "Generational ZGC", [ZGC, "-XX:+ZGenerational"]),
    "25-GenZGC": Mode(25, "Generational ZGC", [ZGC]),
    "17-Shenandoah": Mode(17, "Shenandoah", [SHENANDOAH]),
    "21-Shenandoah": Mode(21, "Shenandoah", [SHENANDOAH]),
    "25-Shenandoah": Mode(25, "Shenandoah", [SHENANDOAH]),
    "25-GenShenandoah": Mode(25, "Generational Shenandoah", [SHENANDOAH, "-XX:ShenandoahGCMode=generational"]),
}
