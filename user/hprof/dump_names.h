/* The last pass over a dump, for the names of its threads. No other string is read. */
#pragma once

#include "hprof/roots.h"

/* Sets the `name` of each struct dump_thread that has one. A failure is left in the catalog's input. */
bool dump_names_read(struct catalog *catalog, const GPtrArray *threads);
