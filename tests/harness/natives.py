"""The JNI library of workloads.Natives."""
import subprocess
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "e2e/blocks.c"


def load_natives(jvm, folder):
    library = folder / "libblocks.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-fno-builtin", SOURCE, "-o", library], check=True)
    jvm.call("Natives.load", library)
