/* A report that any thread may hold, and that keeps its ledger alive. */
#pragma once

#include "ledger/report.h"
#include "trace/tracer.h"

/* A ledger that lives until its maker and all its bulletins have let go of it. */
struct ledger **shared_ledger_new(bool is_frugal);
void shared_ledger_release(struct ledger **ledger);

/* What the traces of a JVM counted before its present one started anew. */
struct earlier_traces {
    guint count;
    uint64_t old_collections, lost[LOSS_COUNT], folded_objects;
};

void earlier_traces_add(struct earlier_traces *earlier, const struct jvm_report *ended);
/* Makes the counters of a report those of all its JVM's traces. */
void earlier_traces_carry_into(const struct earlier_traces *earlier, struct jvm_report *jvm);

struct bulletin {
    struct report *report;
    struct ledger **ledger; /* shared */
    double made_s;
    enum detail detail;
    struct earlier_traces earlier;
};

/* Of a shared ledger as it stands. The caller holds the result. */
struct bulletin *bulletin_new(struct ledger **ledger, const struct class_filter *filter, enum detail detail,
                              const struct earlier_traces *earlier);
struct bulletin *bulletin_hold(struct bulletin *bulletin);
void bulletin_release(gpointer bulletin);

static inline const struct jvm_report *bulletin_jvm(const struct bulletin *bulletin)
{
    return &g_array_index(bulletin->report->jvms, struct jvm_report, 0);
}

/* One report of the JVMs of these bulletins. It takes over the array, which must release its elements. */
struct report *bulletins_report(GPtrArray *bulletins);
