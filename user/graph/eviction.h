/* Whether the classes of a collection show that it drops entries to keep within a bound. */
#pragma once

#include "graph/paths.h"

/* `link` leads to its entries. */
bool link_evicts(const struct link *link);
