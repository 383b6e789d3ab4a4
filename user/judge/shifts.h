/* Leaks of handles that come and go so fast that even the probes of their releases work in shifts.
 *
 * There we cannot wait for a handle's release. So a site's evidence is the handles that it left open when a
 * shift ended. A pool leaves some open too, and releases them in a rest; but then shifts also see the release
 * of handles that they never saw acquired, and those count against every site of their party. How much leaks
 * is told by the process's own total, which has to grow. */
#pragma once

#include "ledger/report.h"

/* Whether it has mostly been at a new height of late. */
bool shifts_total_grows(const struct shift_history *shifts);

/* Whether some of the resource's acquisitions went unseen. */
bool shifts_were_needed(const struct jvm_report *jvm, enum resource resource);

void shifts_judge(struct jvm_report *jvm);
