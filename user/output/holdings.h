/* What a site holds, and the stack under which profiles and the page file it. */
#pragma once

#include "ledger/report.h"

/* The root frame of a stack whose outer frames are missing. */
#define CUT_STACK_NAME "[outer frames missing]"

/* Live or queued: both take up memory. */
uint64_t held_objects(const struct site_report *site);
uint64_t held_bytes(const struct site_report *site);

/* From the `new` line outwards; under --frames full, every frame. */
struct stack holding_stack(const struct site_report *site);
