/* Whether something keeps a process from running: a stop signal, a debugger, or either cgroup freezer. */
#pragma once

#include "target/process.h"

bool threads_are_held(const struct process *process);
