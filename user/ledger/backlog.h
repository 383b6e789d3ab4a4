/* The `backlog` verdict. */
#pragma once

#include "ledger/report.h"

/* Sets the queue's trend, and each site's part in it. Leaves the verdict of a site with no backlog alone. */
void backlog_judge(struct jvm_report *jvm, const struct history *history);
