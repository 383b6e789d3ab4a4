/* The stacks of a JVM's sites, with the outer frames that they share stored once. */
#pragma once

#include <jansson.h>

#include "ledger/report.h"
#include "output/name_table.h"

/* A list of [site, shared, name...]: that site's stack, outermost first, is the first `shared` frames of the
 * entry before it and then the names. */
json_t *html_stacks(const GArray *sites, struct name_table *names);
