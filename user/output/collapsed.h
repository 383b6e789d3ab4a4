/* Collapsed stacks for flame graph tools, weighted by the bytes that are live or queued. */
#pragma once

#include "output/format_options.h"

void collapsed_write_report(FILE *out, const struct report *report, const struct format_options *options);
