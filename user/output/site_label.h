/* A short name for a site, such as "a.Pool.open:12 < a.Orders.list:40". */
#pragma once

#include "ledger/report.h"

/* Its `new`, its first frame outside the JDK, and the frames at which it parts from the other sites of its
 * class. */
char *site_label(const struct jvm_report *jvm, const struct site_report *site);
