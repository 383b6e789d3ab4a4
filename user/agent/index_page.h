/* The page at /. */
#pragma once

#include "agent/lost_captures.h"

/* `members` holds struct member_view. `archive` may be NULL. */
void index_page_write(FILE *out, const char *node, const GArray *members, const struct archive *archive,
                      struct lost_captures *lost);
