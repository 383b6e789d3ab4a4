/* Which JVMs of a machine are wanted. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/placement.h"

enum pod_part {
    PART_NAMESPACE,
    PART_POD,
    PART_CONTAINER,
    POD_PARTS,
};

struct selection_rules {
    GRegex *match;                                        /* of the command line; NULL for all */
    GPtrArray *included[POD_PARTS], *excluded[POD_PARTS]; /* globs; NULL for none */
};

/* A JVM outside any pod passes no including glob. */
bool selection_admits(const struct selection_rules *rules, const struct placement *placement);
bool selection_needs_pod(const struct selection_rules *rules);
void selection_clear(struct selection_rules *rules);
