/* One row for each site, or for each object if they are listed. */
#pragma once

#include "output/format_options.h"

void csv_write_report(FILE *out, const struct report *report, const struct format_options *options);
