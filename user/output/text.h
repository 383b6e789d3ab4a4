/* The report for people. */
#pragma once

#include "output/format_options.h"

void text_write_report(FILE *out, const struct report *report, const struct format_options *options);

/* What was wrong before we came: a stuck finalizer, or objects already queued. Nothing if neither. */
void text_write_first_look(FILE *out, const struct jvm_report *jvm);
