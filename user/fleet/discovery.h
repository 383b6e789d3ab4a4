/* Finds the wanted JVMs among all the processes of this machine. */
#pragma once

#include "fleet/finder.h"
#include "fleet/selection.h"

/* Borrows the rules. */
struct finder *discovery_new(const struct selection_rules *rules);
