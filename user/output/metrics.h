/* A report in Prometheus's text format. */
#pragma once

#include "output/format_options.h"

/* The `top` sites of each JVM get series of their own, and the rest share site="other". */
void metrics_write_report(FILE *out, const struct report *report, const struct format_options *options);

/* A gauge of the whole node. */
void metrics_write_node(FILE *out, const char *node, const char *name, const char *help, double value);
