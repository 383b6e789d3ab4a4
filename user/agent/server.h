/* A read-only HTTP server whose memory and descriptors are bounded, whatever its clients do. */
#pragma once

#include "agent/lane.h"
#include "base/error.h"

enum route_kind {
    ROUTE_HEALTH,   /* needs no token, and is answered at once on the server's thread */
    ROUTE_OVERVIEW, /* waits for no report, so that a scrape does not fail */
    ROUTE_REPORT,
};

struct server_options {
    const char *address;    /* ADDR:PORT */
    const char *token_path; /* NULL for none */
    enum route_kind (*classify)(const char *path);
    answer_maker *make;
    void *context;
};

struct server;

struct server *server_open(const struct server_options *options, GError **error);
/* Answers may be in the making until it returns. */
void server_free(struct server *server);

/* As in "127.0.0.1:9464". */
const char *server_address(const struct server *server);

/* Serves until the descriptor becomes readable. */
void server_run(struct server *server, int stop_fd);
