/* Traces one JVM: a running one, or one that we start. */
#pragma once

#include "cli/exit_status.h"
#include "cli/options.h"

/* An enum exit_status, or the failure status of the program that we started. */
int trace_command(const struct options *options);
