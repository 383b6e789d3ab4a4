/* The parts of the text report, in their order. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

void text_write_accounts(FILE *out, const struct jvm_report *jvm);
void text_write_queue(FILE *out, const struct jvm_report *jvm);
void text_write_finalizer_thread(FILE *out, const struct jvm_report *jvm);
void text_write_untracked(FILE *out, const struct jvm_report *jvm);
void text_write_sites(FILE *out, const struct jvm_report *jvm, guint top);
/* The frames that tell its stack from the `others` are not left out. */
void text_write_finding(FILE *out, const struct jvm_report *jvm, const struct finding *finding, guint number,
                        const struct stack *others, guint other_count);
void text_write_gaps(FILE *out, const struct jvm_report *jvm);
