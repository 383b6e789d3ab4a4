/* A read-only HTTP server with bounds on its connections, its requests and its unsent answers. */
#pragma once

#include <event2/http.h>
#include <stdio.h>

#include "base/error.h"

struct server;

/* It must answer with one of the functions below, now or later. */
typedef void request_handler(void *context, struct evhttp_request *request, const char *path);

struct server_options {
    const char *address;           /* ADDR:PORT */
    const char *token_path;        /* NULL for none */
    const char *const *open_paths; /* that need no token; ends with NULL */
    request_handler *handle;
    void *context;
};

struct server *server_open(const struct server_options *options, GError **error);
void server_free(struct server *server);

/* As in "127.0.0.1:9464". */
const char *server_address(const struct server *server);

/* Serves until the descriptor becomes readable. */
void server_run(struct server *server, int stop_fd);

void server_answer_text(struct evhttp_request *request, int status, const char *text);
void server_answer(struct server *server, struct evhttp_request *request, const char *content_type,
                   void (*write)(FILE *out, const void *context), const void *context);
void server_answer_file(struct evhttp_request *request, const char *content_type, const char *path);

/* Calls `retry` in a moment, unless the server stops first. */
void server_postpone(struct server *server, void (*retry)(int, short, void *), void *context);
