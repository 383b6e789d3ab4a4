/* The page at /. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* `members` holds struct member_view, and `saved` the names of captures. */
void index_page_write(FILE *out, const char *node, const GArray *members, const GPtrArray *saved);
