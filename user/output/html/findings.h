/* What the page tells its reader to act on. */
#pragma once

#include <jansson.h>

#include "output/lead.h"
#include "output/name_table.h"

/* The lead, and then each other leak or backlog. It is empty if nothing is amiss. */
json_t *html_findings(const struct jvm_report *jvm, const struct lead *lead, struct name_table *names);
