/* A gzipped heap profile for pprof, Pyroscope and Parca. */
#pragma once

#include "output/format_options.h"

void pprof_write_report(FILE *out, const struct report *report, const struct format_options *options);
