/* The bounds that libevent's HTTP server lacks: on how many connections there are, and on what each may send.
 * A new connection is always taken, in place of the oldest, so a health check never waits for a place. */
#pragma once

#include <event2/http.h>

enum {
    CONNECTION_LIMIT = 256
};

struct connections;
struct connection;

/* `base` must have no events yet. Free `http` first. */
struct connections *connections_new(struct event_base *base, struct evhttp *http);
void connections_accept_from(struct connections *connections, struct evconnlistener *listener);
void connections_free(struct connections *connections);

/* Call it for each request. Nothing more is read from its connection, and its headers are forgotten. */
struct connection *connections_receive(struct connections *connections, struct evhttp_request *request);

/* It will not give way to newer ones. Keep well under CONNECTION_LIMIT of them. */
void connection_reserve(struct connection *connection, void (*on_close)(void *context), void *context);
void connection_close(struct connection *connection);
