"""Each way to install gives a program that works with no checkout, compiler or headers in sight."""
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.tracer import run_tracer, tracer_path

CHECKOUT = Path(__file__).resolve().parents[2]


def make(*arguments, checkout=CHECKOUT, build=None):
    """The make that runs these tests passes nothing on."""
    build = build or os.path.relpath(Path(tracer_path()).parent, checkout)
    environment = {name: value for name, value in os.environ.items() if not re.match("MAKE|[CLD]+FLAGS", name)}
    result = subprocess.run(["make", "-C", checkout, f"-j{os.cpu_count()}", f"BUILD={build}", *arguments],
                            capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr


def add_libraries(root, program):
    for library in re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", f"{root}{program}"], text=True)):
        Path(f"{root}{library}").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, f"{root}{library}")


def alone_in(root):
    """A launcher that shows nothing but `root`, /proc, /sys and /dev/null. Its mounts are private."""
    script = ("mkdir proc sys dev; touch dev/null; mount -t proc none proc; mount -t sysfs -o ro none sys; "
              'mount --bind /dev/null dev/null; exec chroot . "$@"')
    return ["unshare", "--mount", "--propagation", "private", f"--wd={root}", "sh", "-ec", script, "sh"]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def assert_it_traces(start_jvm, running, root):
    def check(program):
        jvm = start_jvm()
        tracer = running.enter_context(subprocess.Popen([*alone_in(root), program, "-p", str(jvm.pid)], text=True,
                                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        running.callback(tracer.kill)
        first_line = tracer.stderr.readline()
        assert first_line.startswith("Tracing"), first_line
        jvm.call("Resources.keep", 0, 1234)
        tracer.terminate()
        report, _ = tracer.communicate()
        assert tracer.returncode == 0 and "1,234 live" in report and "(Sites.java:" in report

    return check


def test_make_install_and_uninstall(root, assert_it_traces):
    def files():
        return sorted(str(path.relative_to(root / "opt/j")) for path in (root / "opt").rglob("*") if path.is_file())

    make("install", f"DESTDIR={root}", "PREFIX=/opt/j")
    assert files() == ["bin/jleakbpf", "lib/systemd/system/jleakbpf.service",
                       "share/bash-completion/completions/jleakbpf", "share/man/man8/jleakbpf.8"]
    assert "\nExecStart=/opt/j/bin/jleakbpf " in (root / "opt/j/lib/systemd/system/jleakbpf.service").read_text()
    add_libraries(root, "/opt/j/bin/jleakbpf")
    assert_it_traces("/opt/j/bin/jleakbpf")

    make("uninstall", f"DESTDIR={root}", "PREFIX=/opt/j")
    assert files() == []


def test_the_static_binary_needs_no_other_file(root, assert_it_traces):
    make("static", build="build")  # a sanitised build cannot be static
    shutil.copy(CHECKOUT / "build/static/jleakbpf", root)
    assert_it_traces("/jleakbpf")


def test_the_package_depends_only_on_libraries(root, assert_it_traces):
    make("deb")
    version = run_tracer("--version").stdout.split()[1]
    package = Path(tracer_path()).with_name(f"jleakbpf_{version}_amd64.deb")
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True).split(", ")
    assert all(re.match(r"z?lib", name) and "-dev" not in name for name in depends) and len(depends) > 1

    subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    add_libraries(root, "/usr/bin/jleakbpf")
    assert_it_traces("/usr/bin/jleakbpf")


@pytest.mark.sweep
def test_a_fresh_clone_builds(root, assert_it_traces, tmp_path):
    subprocess.run(["git", "clone", "-q", CHECKOUT.as_uri(), tmp_path / "clone"], check=True)
    make("install", f"DESTDIR={root}", checkout=tmp_path / "clone", build="build")
    shutil.rmtree(tmp_path / "clone")
    add_libraries(root, "/usr/local/bin/jleakbpf")
    assert_it_traces("/usr/local/bin/jleakbpf")


def long_options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


def commands():
    return set(re.findall(r"^ +or: +jleakbpf \[OPTION\.\.\.\]\s+([a-z]+)", run_tracer("--help").stdout, re.M))


def complete(*words):
    """What bash offers for the last word."""
    line = ["jleakbpf", *words]
    script = (f'source packaging/jleakbpf.bash; COMP_WORDS=({shlex.join(line)}); COMP_CWORD={len(words)}; '
              f'_jleakbpf jleakbpf {shlex.join([line[-1], line[-2]])}; echo "${{COMPREPLY[@]}}"')
    return set(subprocess.check_output(["bash", "-c", script], text=True, cwd=CHECKOUT).split())


def test_the_man_page_names_every_option_and_command():
    page = subprocess.run(["man", "--warnings", "--local-file", CHECKOUT / "packaging/jleakbpf.8"],
                          capture_output=True, text=True, env={**os.environ, "LC_ALL": "C", "MANWIDTH": "200"})
    assert (page.returncode, page.stderr) == (0, "")
    assert long_options(page.stdout) == long_options(run_tracer("--help").stdout)
    section = page.stdout.split("\nCOMMANDS\n")[1].split("\nOPTIONS\n")[0]
    assert set(re.findall(r"^ {7}([a-z]+)", section, re.M)) == commands()


def test_completion_offers_every_option_and_command():
    assert complete("") == commands() and "agent" in commands()
    offered = complete("--").union(*(complete(command, "--") for command in commands()))
    assert offered == long_options(run_tracer("--help").stdout)
    assert complete("--frames", "f") == {"full"}
    assert complete("report", "") == complete("--", "java", "--") == set()
