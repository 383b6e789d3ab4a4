/* What the agent serves. It answers from published reports, so no tracer ever waits on a request. */
#pragma once

#include "agent/archive.h"
#include "agent/server.h"
#include "fleet/fleet.h"

struct routes {
    struct server *server;
    struct fleet *fleet;
    struct archive *archive; /* NULL without --data-dir */
    struct format_options format_options;
    guint waiting; /* requests */
};

extern const char *const HEALTH_PATHS[];

/* A request_handler, whose context is a struct routes. */
void routes_handle(void *context, struct evhttp_request *request, const char *path);
