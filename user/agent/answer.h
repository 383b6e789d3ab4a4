/* What a request gets. Any thread may make one, and the server's thread sends it. */
#pragma once

#include <event2/http.h>
#include <stdio.h>

struct answer {
    int status; /* 0 for none yet */
    const char *content_type;
    char *bytes;
    size_t size;
    struct evbuffer_file_segment *file; /* in place of bytes */
};

struct answer answer_text(int status, const char *text);
struct answer answer_written(const char *content_type, void (*write)(FILE *out, const void *context),
                             const void *context);
struct answer answer_file(const char *content_type, const char *path);
void answer_clear(struct answer *answer);

/* Clears the answer. The connection ends once it is sent. */
void answer_send(struct answer *answer, struct evhttp_request *request);
