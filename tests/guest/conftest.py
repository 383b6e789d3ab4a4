"""The end-to-end tests' fixtures and helpers serve here too."""
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "e2e"))

from e2e.conftest import (  # noqa: E402, F401
    _as_root, attach, jdk, new_folder, public_folder, run_unprivileged, running, start_jvm, version)
