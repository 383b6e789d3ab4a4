/* A gzipped heap profile for pprof, Pyroscope and Parca. */
#pragma once

#include "output/format_options.h"

void pprof_write_report(FILE *out, const struct report *report, const struct format_options *options);

/* For a profiler that scrapes: an instant, of bounded size, whose samples keep their identity from one scrape
 * to the next. */
void pprof_write_scrape(FILE *out, const struct report *report, int64_t now_unix_ns);
