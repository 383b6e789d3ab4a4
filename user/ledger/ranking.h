/* The order of a report's lists. It never depends on the order in which their entries were first seen. */
#pragma once

#include "ledger/report.h"

/* struct site_report: by verdict; then backlogs by the finalizer thread's time and by queued objects, and the
 * rest by growth and by live bytes.
 */
void rank_sites(GArray *sites);
/* struct finding: likewise, but the blocker comes first. */
void rank_findings(GArray *findings);

/* By verdict, then by growth, then by size. What refers to a holder by its rank goes on doing so. */
void rank_holders(struct jvm_report *jvm);

/* struct maker and struct constructor_count: largest first, with equal names merged. Both accept NULL. */
void rank_makers(GArray *makers);
void rank_constructors(GArray *constructors);

/* struct class_count: largest first. */
void rank_classes(GArray *classes);
