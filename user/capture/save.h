/* A report as a capture file. The whole database is built in memory, so that it can replace the last one at a
 * stroke: there is never a journal beside it, or a half-written file. */
#pragma once

#include "output/format_options.h"

void capture_write(FILE *out, const struct report *report, const struct format_options *options);

/* The same without the objects, which are most of a large capture. */
void capture_write_sites(FILE *out, const struct report *report, const struct format_options *options);
