/* The commands that look at JVMs without tracing them. Each returns an enum exit_status. */
#pragma once

#include "cli/options.h"

int list_command(const struct options *options);
int doctor_command(const struct options *options);
