/* The links of a path in words. */
#pragma once

#include "graph/paths.h"

/* To be freed. */
char *step_text(const struct link *link);
