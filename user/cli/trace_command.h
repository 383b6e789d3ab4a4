/* Traces one running JVM. */
#pragma once

#include "cli/exit_status.h"
#include "cli/options.h"

/* Returns an enum exit_status. */
int trace_command(const struct options *options);
