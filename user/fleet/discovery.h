/* Notices JVMs as they start. */
#pragma once

#include "fleet/selection.h"
#include "target/process.h"

struct discovery;

struct discovery *discovery_new(const struct selection_rules *rules);
void discovery_free(struct discovery *discovery);

/* A new array of struct process, for the caller to free. Each wanted JVM is given once, and one that takes
 * another's place by exec is a new one. */
GPtrArray *discovery_scan(struct discovery *discovery);
