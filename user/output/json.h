/* The report for programs. */
#pragma once

#include "output/format_options.h"

void json_write_report(FILE *out, const struct report *report, const struct format_options *options);
