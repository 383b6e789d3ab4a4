/* What a report means for a build. One without a suspect passes only if it could have shown one. */
#pragma once

#include "ledger/report.h"

/* Worst first. */
enum gate_outcome {
    GATE_FAILED,
    GATE_UNSURE,
    GATE_EXCUSED, /* a build tool's own JVM */
    GATE_PASSED,
};

struct gate_ruling {
    enum gate_outcome outcome;
    const char *cause, *next_step; /* NULL if it failed or passed */
};

/* Of one of the report's JVMs. */
struct gate_ruling gate_rule(const struct report *report, const struct jvm_report *jvm);
/* If JVMs that are not in it leave the gate unsure, the cause and the next step, to be freed; else NULL. */
char *gate_explain_absent(const struct report *report);
/* Of a JVM by itself, whatever it runs. */
struct gate_ruling gate_rule_alone(const struct jvm_report *jvm);

bool gate_has_examined_heap(const struct jvm_report *jvm);
/* Confirmed or not. */
bool gate_sees_growth(const struct jvm_report *jvm);
