/* The commands that read a capture. Each returns an enum exit_status. */
#pragma once

#include "cli/options.h"

int report_command(const struct options *options);
int diff_command(const struct options *options);
int whois_command(const struct options *options);
