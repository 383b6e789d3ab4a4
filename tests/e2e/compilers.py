"""Proves from the JIT compilers' log that a workload ran the code that a test is about."""
import re

C1, C2 = 3, 4  # their tiers
LOGGED_FOREGROUND_COMPILERS = ["-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintCompilation",
                               "-XX:+DisplayVMOutputToStderr"]
# Compile early, so that a short run executes code of every tier.
EAGER_COMPILERS = [*LOGGED_FOREGROUND_COMPILERS, "-XX:Tier3InvocationThreshold=100", "-XX:Tier4InvocationThreshold=500",
                   "-XX:Tier4MinInvocationThreshold=300", "-XX:Tier4CompileThreshold=600"]


def compilation_log(jvm):
    """Ends the JVM, which flushes the log."""
    assert jvm.exit() == 0
    return jvm.errors


def was_compiled(log, method, tier):
    return bool(re.search(rf" {tier} +\S+\.{method} ", log))


def was_deoptimised(log, method):
    return bool(re.search(rf" {C2} +\S+\.{method} .*made not entrant", log))
