/* Leaks of handles that come and go so fast that even the probes of their releases work in shifts.
 *
 * There we cannot wait for a handle's release. So a site's evidence is the handles that it left open when a
 * shift ended. A pool leaves some open too, and releases them in a rest; but then shifts also see the release
 * of handles that they never saw acquired, and those count against every site. How much leaks is told by the
 * process's own total, which has to grow. */
#pragma once

#include "ledger/sites.h"

/* Of one resource, from its first rest. */
struct shift_history {
    struct series total, unseen_released, found_released;
};

struct history;
struct jvm_report;

void shifts_record(struct history *history);
void shift_history_clear(struct shift_history *shifts);

/* Whether it has mostly been at a new height of late. */
bool shifts_total_grows(const struct history *history, enum resource resource);

void shifts_judge(struct jvm_report *jvm, const struct history *history);
