"""The command line, before any process is looked at."""
import os
import re

import pytest

from harness.tracer import run_tracer

OWN_PID = ["-p", os.getpid()]


@pytest.mark.parametrize("arguments", ["-p", "-p 0", "-p -5", "-p 99999999999999999999", "--frobnicate"])
def test_a_malformed_pid_is_a_usage_error(arguments):
    assert_usage_error(run_tracer(*arguments.split()))


@pytest.mark.parametrize("option", ["-d soon", "-d -1s", "-d 5parsecs", "-i 0", "--top many", "--top -1",
                                    "--max-objects 0", "--max-objects 99999999999", "-o report.xyz",
                                    "--frames some"])
def test_a_malformed_option_is_a_usage_error(option, tmp_path):
    assert_usage_error(run_tracer(*OWN_PID, *option.split(), cwd=tmp_path))
    assert list(tmp_path.iterdir()) == []


def assert_usage_error(result):
    assert (result.returncode, result.stdout) == (2, "")
    assert "--help" in result.stderr


def test_version():
    result = run_tracer("--version")
    assert result.returncode == 0
    assert re.fullmatch(r"jleakbpf \d+\.\d+\.\d+\n", result.stdout)
