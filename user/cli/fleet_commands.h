/* The commands that trace every JVM of a machine. Each returns an enum exit_status. */
#pragma once

#include "cli/options.h"

int all_command(const struct options *options);
int agent_command(const struct options *options);
