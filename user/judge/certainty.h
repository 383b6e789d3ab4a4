/* Whether a longer trace is likely to say no more. */
#pragma once

#include "ledger/report.h"

/* Begins as zeros. */
struct certainty {
    bool has_suspect;
    double since_s; /* in the JVM's running time */
};

/* To be asked of each report of one trace in turn. */
bool certainty_is_reached(struct certainty *certainty, const struct jvm_report *jvm);
