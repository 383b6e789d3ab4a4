/* The finding on a JVM in a few words. It holds no figures, so it changes only when the finding does. */
#pragma once

#include "ledger/report.h"

/* Beside the judge's verdicts: what keeps a JVM from having one. */
#define HEADLINE_UNKNOWN "unknown"
#define HEADLINE_UNTRACED "untraced"

struct headline {
    const char *verdict;
    char *text; /* to be freed; not yet escaped */
};

struct headline headline_of(const struct jvm_report *jvm);
