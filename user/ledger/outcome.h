/* Whether a leak is fixed. That one trace lacks it counts only if that trace could have shown it. */
#pragma once

#include "ledger/comparison.h"

/* Sets the outcome, the obstacle and the load factor of what is a suspect on some side. */
void outcome_decide(struct leak_change *change);

/* Whether its line was busy in the first trace and would have been seen in the second, but made nothing. */
bool leak_line_fell_silent(const struct leak_change *change);

/* Whether it has a verdict on the account's own total. `jvm` may be NULL. */
bool jvm_has_gauged(const struct jvm_report *jvm, enum account_kind kind);
