/* Surveys a heap dump, and joins it to the trace that saw it being written, if there is one. */
#pragma once

#include <stdio.h>

#include "graph/marker.h"
#include "ledger/report.h"

struct question {
    int dump_fd; /* that can seek */
    struct names *names;
    marking_listener *listener; /* or NULL */
    /* With a trace, who holds its findings' objects is written to `out`, or why that cannot be told. */
    const struct report *trace;
    FILE *out;
    guint top;
};

/* NULL on failure, and then nothing was written. `traced` is set to the JVM whose dump it is, or NULL. */
struct heap_survey *why_answer(const struct question *question, const struct jvm_report **traced,
                               GError **error);
