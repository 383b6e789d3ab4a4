/* Requests that take work. Their answers are made one at a time and off the server's thread, and only while
 * those that are still being fetched leave room. */
#pragma once

#include "agent/answer.h"
#include "agent/connections.h"

/* Its texts are the request's own, and not decoded. */
struct question {
    const char *path, *query; /* empty if it has none */
    double asked_s;
};

/* If it gives no status, it is asked again in a moment. */
typedef struct answer answer_maker(void *context, const struct question *question);

struct lane_options {
    answer_maker *make;
    void *context;
    size_t unsent_bytes_limit;
    double patience_s; /* an answer that has been on its way for longer is cut off when its room is needed */
};

struct lane;

struct lane *lane_new(struct event_base *base, const struct lane_options *options);
/* Closes its connections. Waits for the answer that is being made. */
void lane_free(struct lane *lane);

void lane_add(struct lane *lane, struct connection *connection, struct evhttp_request *request,
              struct question question);
