/* Which of the accounts outside the heap keep growing, by their own curves. */
#pragma once

#include "judge/trend.h"
#include "ledger/report.h"

#define GAUGE_HINT_S 3.0 /* briefer growth is not worth a word */

void gauges_judge(struct jvm_report *jvm);

/* A hint, to arm its probes. */
bool gauge_grows(const struct totals *totals, const struct gauge_reading *gauges, enum account_kind kind);

/* Since when it has been at its limit, where it can grow no more; else infinite. */
double gauge_spent_since_s(const struct totals *totals, const struct gauge_reading *gauges,
                           enum account_kind kind);

/* Whether what is dropped has lately been released: then what stays is no garbage, or none that will soon go.
 */
bool gauge_was_collected(const struct jvm_report *jvm, enum account_kind kind);

/* Native memory has grown steadily through most of the trace, but not yet by enough to convict with no site.
 */
bool gauge_native_growth_is_open(const struct jvm_report *jvm);

/* Whether surveys tell the sizes of its wrappers, and not only their number. */
bool gauge_has_capacities(const struct totals *totals, enum account_kind kind);
