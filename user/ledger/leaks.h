/* The `leak` and `unconfirmed` verdicts. */
#pragma once

#include "ledger/report.h"

/* Judges the sites that are still `ok`, and sets the growth of those that it finds growing. */
void leaks_judge(struct jvm_report *jvm, const struct history *history);
