/* A report that any thread may hold, and that keeps its ledger alive. */
#pragma once

#include "ledger/report.h"
#include "trace/tracer.h"

/* A ledger that lives until its maker and all its bulletins have let go of it. */
struct ledger **shared_ledger_new(void);
void shared_ledger_release(struct ledger **ledger);

struct bulletin {
    struct report *report;
    struct ledger **ledger; /* shared */
    double made_s;
    enum detail detail;
};

/* Of a shared ledger as it stands. The caller holds the result. */
struct bulletin *bulletin_new(struct ledger **ledger, const struct class_filter *filter, enum detail detail);
struct bulletin *bulletin_hold(struct bulletin *bulletin);
void bulletin_release(gpointer bulletin);

static inline const struct jvm_report *bulletin_jvm(const struct bulletin *bulletin)
{
    return &g_array_index(bulletin->report->jvms, struct jvm_report, 0);
}

/* One report of the JVMs of these bulletins. It takes over the array, which must release its elements. */
struct report *bulletins_report(GPtrArray *bulletins);
