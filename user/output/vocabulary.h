/* The words that every format uses for the report's enumerations. */
#pragma once

#include "ledger/report.h"
#include "output/quantity.h"

/* Sentences leave out a forecast that reaches further than this. */
#define FORECAST_LIMIT_S (365 * 86400.0)

const char *verdict_word(enum verdict verdict);
const char *source_word(enum source source);
const char *stack_end_word(enum stack_end end);
const char *activity_word(enum finalizer_activity activity);
const char *direction_word(enum direction direction);
const char *frame_kind_word(enum frame_kind kind);
const char *sampling_word(enum sampling_state state);

#define WITHOUT_PROBES "Holders and accounts only, with no lines"
#define TRACE_LONGER "Trace for longer" /* it is too late for that once the JVM has ended */

/* All NULL for DOUBT_NONE. */
struct doubt_words {
    const char *key;
    const char *cause;  /* a clause */
    const char *remedy; /* a sentence */
};

const struct doubt_words *doubt_words(enum doubt doubt);

struct loss_words {
    const char *key;
    const char *noun; /* what is counted */
    const char *cause;
    const char *remedy;
};

const struct loss_words *loss_words(enum loss loss);

/* "older than the attach", and "or lost" if an object could have slipped past us. */
const char *untracked_words(const struct jvm_report *jvm);

/* How a program comes by more of it: "opened", "started". */
const char *making_word(enum account_kind kind);

/* What a site's growth does at last. To be freed. */
char *limit_words(const struct origin *origin);

/* In an account's unit. The second is that of one minute. */
struct quantity amount_text(enum account_kind kind, uint64_t amount);
struct quantity growth_text(enum account_kind kind, double per_s);
