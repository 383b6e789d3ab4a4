/* What the agent serves. It answers from published reports, so no tracer ever waits on a request. */
#pragma once

#include "agent/lost_captures.h"
#include "agent/server.h"
#include "fleet/fleet.h"

struct routes {
    struct fleet *fleet;
    struct archive *archive; /* NULL without --data-dir */
    struct lost_captures *lost;
    struct format_options format_options;
};

enum route_kind routes_classify(const char *path);

/* An answer_maker, whose context is a struct routes. */
struct answer routes_answer(void *context, const struct question *question);
