/* JUnit XML: one test for each JVM, with the outcome that --fail-on-leak gives it. */
#pragma once

#include "output/format_options.h"

void junit_write_report(FILE *out, const struct report *report, const struct format_options *options);
