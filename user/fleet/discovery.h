/* Notices JVMs as they start. */
#pragma once

#include "fleet/selection.h"
#include "target/process.h"

struct discovery;

struct discovery *discovery_new(const struct selection_rules *rules);
void discovery_free(struct discovery *discovery);

/* A new array of the pid_t of wanted JVMs. Each JVM is given once. */
GArray *discovery_scan(struct discovery *discovery);
