/* A survey of the heap in words. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

/* The first sentence of a report that has nothing else, without its full stop. */
void survey_append_summary(GString *sentence, const struct jvm_report *jvm);

/* What was surveyed, and when. */
void text_write_survey_source(FILE *out, const struct jvm_report *jvm);

void text_write_survey(FILE *out, const struct jvm_report *jvm, guint top);
void text_write_traced_holders(FILE *out, const struct jvm_report *jvm, guint top);
void text_write_holder_path(FILE *out, guint indent, const struct holder *holder);
