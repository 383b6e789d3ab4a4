"""Finds the JDKs on this machine."""
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

VERSIONS = (8, 11, 17, 21, 25)
BUILDS = (Path(__file__).parents[1] / "fixtures/builds.txt").read_text().split()  # all of conda-forge's, in order
COLLECTORS = ("Serial", "Parallel", "G1")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jleakbpf"  # scripts/install-jdks fills it


@dataclass(frozen=True)
class Jdk:
    home: Path
    version: int
    is_openj9: bool = False

    @property
    def java(self):
        return self.home / "bin/java"

    @property
    def libjvm(self):
        return next(self.home.glob("**/server/libjvm.so"))

    def with_private_libjvm(self, home):
        """A JDK of links to this one's files, with a libjvm.so that a test may change."""
        shutil.copytree(self.home, home, copy_function=os.symlink, ignore_dangling_symlinks=True,
                        ignore=shutil.ignore_patterns("docs", "legal", "man", "src.zip"))
        for original in self.java, self.libjvm:  # the JVM finds its home by the real paths of these two
            copy = home / original.relative_to(self.home)
            copy.unlink()
            shutil.copy(original, copy)
        return Jdk(home, self.version)


def release_of(version):
    return int(str(version).partition(".")[0])


def installed_jdk():
    """The JDK whose javac is on the PATH."""
    home = Path(shutil.which("javac")).resolve().parents[1]
    return Jdk(home, _version_of(home))


def find_jdk(version):
    """The downloaded JDK of this version, or else an installed one, or else None. A text is one of BUILDS."""
    downloaded = CACHE / f"jdk{version}/bin/java"
    if downloaded.exists():
        return Jdk(downloaded.resolve().parents[1], release_of(version))
    packaged = sorted(Path("/usr/lib/jvm").glob("*/bin/java"))
    homes = [installed_jdk().home, *(java.resolve().parents[1] for java in packaged)]
    return next((Jdk(home, version) for home in homes if _version_of(home) == version), None)


def openj9_jdk():
    """The one at OPENJ9_HOME, or None."""
    home = os.environ.get("OPENJ9_HOME")
    if not home:
        return None
    assert any(Path(home).glob("**/libj9vm29.so")), f"OPENJ9_HOME is {home}, which is no JDK of OpenJ9"
    return Jdk(Path(home), _version_of(Path(home)), is_openj9=True)


def _version_of(home):
    release = home / "release"
    match = re.search(r'^JAVA_VERSION="(?:1\.)?(\d+)', release.read_text(), re.M) if release.exists() else None
    return int(match[1]) if match else None
