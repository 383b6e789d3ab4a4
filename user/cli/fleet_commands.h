/* The commands that trace many JVMs. Each returns an enum exit_status. */
#pragma once

#include "cli/options.h"

int all_command(const struct options *options);
int agent_command(const struct options *options);
/* The failure status of the program that it started comes first. */
int launch_command(const struct options *options);
