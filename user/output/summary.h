/* The verdict on a JVM, in one sentence. */
#pragma once

#include "ledger/report.h"

/* Not yet escaped. */
char *summary_sentence(const struct jvm_report *jvm);
