/* A report in Prometheus's text format. */
#pragma once

#include "output/format_options.h"
#include "output/headline.h"

/* The `top` sites of each JVM get series of their own, and the rest share site="other". */
void metrics_write_report(FILE *out, const struct report *report, const struct format_options *options);

/* The first once, and then the second for each JVM. It frees the headline's text. */
void metrics_begin_findings(FILE *out);
void metrics_write_finding(FILE *out, const struct jvm_identity *identity, struct headline headline);

/* A metric with one of `counts` for each JVM of the report. */
void metrics_write_counts(FILE *out, const struct report *report, const char *name, const char *help,
                          const guint *counts);

/* A metric of the whole node. */
void metrics_write_node(FILE *out, const char *node, const char *name, const char *help, double value);
