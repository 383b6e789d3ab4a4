"""Proves from the JIT compilers' log that a workload ran the code that a test is about."""
import re

C1, C2 = 3, 4  # their tiers
LOGGED_FOREGROUND_COMPILERS = ["-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintCompilation",
                               "-XX:+DisplayVMOutputToStderr"]


def compilation_log(jvm):
    """Ends the JVM, which flushes the log."""
    assert jvm.exit() == 0
    return jvm.errors


def was_compiled(log, method, tier):
    return bool(re.search(rf" {tier} +\S+\.{method} ", log))


def was_deoptimised(log, method):
    return bool(re.search(rf" {C2} +\S+\.{method} .*made not entrant", log))
