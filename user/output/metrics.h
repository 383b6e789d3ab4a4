/* A report in Prometheus's text format. */
#pragma once

#include "output/format_options.h"

/* The `top` sites of each JVM get series of their own, and the rest share site="other". */
void metrics_write_report(FILE *out, const struct report *report, const struct format_options *options);

/* A metric with one of `counts` for each JVM of the report. */
void metrics_write_counts(FILE *out, const struct report *report, const char *name, const char *help,
                          const guint *counts);

/* A metric of the whole node. */
void metrics_write_node(FILE *out, const char *node, const char *name, const char *help, double value);
