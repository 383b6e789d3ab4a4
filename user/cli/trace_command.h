/* jleakbpf -p PID */
#pragma once

#include "cli/exit_status.h"
#include "cli/options.h"

enum exit_status trace_command(const struct options *options);
