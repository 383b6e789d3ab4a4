/* Who holds the objects that a trace blames: the paths to them in a heap dump taken during that trace. */
#pragma once

#include <stdio.h>

#include "graph/marker.h"
#include "hprof/match.h"

/* Before marking. Chooses every suspect or, if there is none, the `top` other findings. */
GArray *join_choose(const struct match *match, struct marker *marker, guint top);

void join_write(FILE *out, const struct match *match, const GArray *findings, struct marker *marker,
                const struct heap_survey *survey);
