/* What became of each leak from one trace to another, which may be of different lengths and of edited code.
 */
#pragma once

#include "ledger/report.h"

enum side {
    BEFORE,
    AFTER,
    SIDES,
};

/* Worst first. */
enum outcome {
    OUTCOME_WORSE,
    OUTCOME_NEW,
    OUTCOME_UNCHANGED,
    OUTCOME_SLOWER,
    OUTCOME_LEAKING, /* but the first trace could not have shown it */
    OUTCOME_UNKNOWN, /* the second could not, or has not settled it */
    OUTCOME_FIXED,
    OUTCOMES,
};

enum subject {
    SUBJECT_ACCOUNT,
    SUBJECT_HOLDER,
    SUBJECT_LINE,
};

/* A leak as one trace saw it. */
struct leak_state {
    const struct jvm_report *jvm; /* NULL if that capture lacks the program */
    enum verdict verdict;
    enum doubt doubt;
    double per_s;
    const struct holder *holder;    /* NULL unless it is one, and was listed */
    const struct site_report *site; /* the leading one that grows, or NULL */
    uint64_t created;               /* by any site on the other trace's line */
};

/* Why a trace could not have shown a leak. */
struct obstacle {
    char *cause; /* a clause about "it", the trace; NULL if there is none */
    const char *remedy;
};

struct leak_change {
    enum subject subject;
    enum account_kind account;
    bool is_counted; /* else its rates are in bytes */
    struct leak_state sides[SIDES];
    GPtrArray *lines; /* struct leak_change, of an account or a holder; they have no outcome */
    enum outcome outcome;
    struct obstacle obstacle;
    double load_factor; /* by which the load changed, if that explains a change of rate; else 0 */
};

/* Of struct leak_change: whatever is a suspect in either, worst outcome first. */
GPtrArray *compare_reports(const struct report *before, const struct report *after);

/* The later side on which it is a suspect. */
static inline const struct leak_state *leak_change_latest(const struct leak_change *change)
{
    return &change->sides[verdict_is_suspect(change->sides[AFTER].verdict)];
}
