/* A short name for a site, such as "a.Pool.open:12 < a.Orders.list:40". */
#pragma once

#include "ledger/report.h"

/* "a.Pool.open:12", or "a.Pool.open" if the line is unknown. Other frames read as they do in a stack. */
void frame_label_append(GString *label, const struct frame *frame);

/* Its `new`, the reader's own frame, and the frames at which it parts from the other sites of its
 * class. */
char *site_label(const struct jvm_report *jvm, const struct site_report *site);
