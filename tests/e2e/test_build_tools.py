"""The gate around real builds, offline from Debian's packages."""
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import corpus
from harness.needs import leave_out
from harness.tracer import read_report, run_tracer

pytestmark = pytest.mark.sweep
RUNS = int(os.environ.get("BUILD_RUNS", 1))
PROJECT = Path(__file__).parents[1] / "fixtures/project"


@pytest.fixture
def project(tmp_path):
    if not (shutil.which("mvn") and shutil.which("gradle")):
        leave_out("Maven and Gradle are not installed: run `make build-tools-test`")
    return shutil.copytree(PROJECT, tmp_path / "project")


@pytest.fixture
def gate(project):
    def run(*command):
        result = run_tracer("--fail-on-leak", "-o", "leaks.xml", "-o", "leaks.html", "--", *command, cwd=project)
        cases = ElementTree.parse(project / "leaks.xml").iter("testcase")
        result.cases = {case.get("name"): (case[0].tag, case[0].get("message")) for case in cases}
        print(result.cases)
        return result

    return run


@pytest.fixture
def maven(tmp_path):
    subprocess.run(["cp", "-rs", "/usr/share/maven-repo", tmp_path / "repository"], check=True)
    return ["mvn", "--offline", "--batch-mode", f"-Dmaven.repo.local={tmp_path}/repository"]


@pytest.fixture
def gradle(project, tmp_path):
    command = ["gradle", "--offline", "--gradle-user-home", tmp_path / "home"]
    yield command
    subprocess.run([*command, "--stop"], cwd=project, check=True)


@pytest.mark.parametrize("run", range(RUNS))
@pytest.mark.parametrize("test, status", [("LeakingTest", 3), ("HealthyTest", 0)])
def test_surefire(gate, maven, test, status, run):
    result = gate(*maven, "test", f"-Dtest={test}")
    outcome, message = result.cases["surefirebooter.jar"]

    assert result.returncode == status and "Tests run: 100, Failures: 0" in result.stdout, result.stderr
    assert (outcome, "LeakingTest.java:" in (message or "")) == (("failure", True) if status else ("system-out", False))
    assert result.cases["org.codehaus.plexus.classworlds.launcher.Launcher"][0] == "skipped"


@pytest.mark.parametrize("order", ["alphabetical", "reversealphabetical"])
def test_a_leaking_test_fails_the_build_wherever_it_runs(gate, maven, order):
    result = gate(*maven, "test", f"-Dsurefire.runOrder={order}")

    assert result.returncode == 3 and "Tests run: 200, Failures: 0" in result.stdout
    assert "LeakingTest.java:" in result.cases["surefirebooter.jar"][1]


@pytest.mark.parametrize("test, status", [("LeakingTest", 3), ("HealthyTest", 0)])
def test_surefire_without_a_fork(gate, maven, test, status):
    result = gate(*maven, "test", f"-Dtest={test}", "-DforkCount=0")

    assert result.returncode == status and len(result.cases) == 1, result.stderr


@pytest.mark.parametrize("test, status", [("LeakingTest", 3), ("HealthyTest", 0)])
def test_gradle_without_a_daemon(gate, gradle, test, status):
    result = gate(*gradle, "--no-daemon", "test", "--tests", f"*.{test}")

    assert result.returncode == status and any("GradleWorkerMain" in name for name in result.cases), result.stderr


def test_a_gradle_daemon_that_was_there_before_does_not_pass(gate, gradle, project):
    subprocess.run([*gradle, "--daemon", "testClasses"], cwd=project, check=True)
    result = gate(*gradle, "--daemon", "test", "--tests", "*.LeakingTest")

    assert result.returncode == 1 and "--no-daemon" in result.stderr and "BUILD SUCCESSFUL" in result.stdout


@pytest.mark.parametrize("suite, status", [
    ("LeaksMuchAndThenLittle", 3), ("LeaksTwice", 3), ("LeaksThreadsAtOnce", 3), ("LeaksFilesOnAnotherThread", 3),
    ("LoadsFixture", 0), ("EndsWithLargeLocal", 0)])
def test_what_tests_leave_behind(project, suite, status):
    classes = f"{project}:/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar"
    subprocess.run(["javac", "-cp", classes, "-d", project, PROJECT.with_name("Suites.java")], check=True)
    result = run_tracer("--fail-on-leak", "-o", "leaks.json", "-o", "leaks.jleak", "--",
                        "java", "-cp", classes, "org.junit.runner.JUnitCore", f"Suites${suite}", cwd=project)
    summary = read_report(project / "leaks.json")["summary"]
    answer = "leak.guilty" if "KEPT" in summary else "line.guilty"
    corpus.record(project / "leaks.jleak", answer if status else "healthy", suite)

    assert result.returncode == status, result.stderr + summary
    assert (".guilty(" in summary) == bool(status) and "ZipFile" not in summary, summary
