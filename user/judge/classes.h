/* Classes go only with their loader, and long after it was dropped. So surveys tell best which of them stay.
 */
#pragma once

#include "judge/trend.h"
#include "ledger/report.h"

/* Whether the count of loaded classes is swollen by some that await unloading, and surveys can stand in. */
bool classes_include_garbage(const struct jvm_report *jvm);

/* Those that surveys found held, in that case; else all that are loaded. */
const struct series *classes_to_judge(const struct jvm_report *jvm);

/* A hint, to arm their probes. */
bool classes_held_grow(const struct totals *totals);

/* Adds what their loaders show to the ruling on classes, and sets the account's own paces. */
struct ruling classes_hear_loaders(struct jvm_report *jvm, struct ruling ruling);
