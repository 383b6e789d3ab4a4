#include "agent/answer.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

struct answer answer_text(int status, const char *text)
{
    char *line = g_strconcat(text, "\n", NULL);

    return (struct answer){status, "text/plain; charset=utf-8", line, .size = strlen(line)};
}

struct answer answer_written(const char *content_type, void (*write)(FILE *out, const void *context),
                             const void *context)
{
    struct answer answer = {HTTP_OK, .content_type = content_type};
    FILE *out = open_memstream(&answer.bytes, &answer.size);

    write(out, context);
    fclose(out);
    return answer;
}

struct answer answer_file(const char *content_type, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct evbuffer_file_segment *file =
        fd < 0 ? NULL : evbuffer_file_segment_new(fd, 0, -1, EVBUF_FS_CLOSE_ON_FREE);

    if (file)
        return (struct answer){HTTP_OK, content_type, .file = file};
    if (fd >= 0)
        close(fd);
    return answer_text(HTTP_NOTFOUND, "That file is gone. / lists what there is.");
}

void answer_clear(struct answer *answer)
{
    g_clear_pointer(&answer->bytes, g_free);
    g_clear_pointer(&answer->file, evbuffer_file_segment_free);
}

static void free_sent(G_GNUC_UNUSED const void *data, G_GNUC_UNUSED size_t size, void *bytes)
{
    g_free(bytes);
}

static void add_body(struct evbuffer *body, struct answer *answer)
{
    if (answer->file) {
        evbuffer_set_flags(body, EVBUFFER_FLAG_DRAINS_TO_FD); /* sendfile(), and no mapping */
        evbuffer_add_file_segment(body, answer->file, 0, -1);
    } else if (evbuffer_add_reference(body, answer->bytes, answer->size, free_sent, answer->bytes) == 0) {
        answer->bytes = NULL;
    }
}

void answer_send(struct answer *answer, struct evhttp_request *request)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct bufferevent *socket = evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));

    evhttp_add_header(headers, "Content-Type", answer->content_type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        add_body(evhttp_request_get_output_buffer(request), answer);
    answer_clear(answer);
    evhttp_send_reply(request, answer->status, NULL, NULL);
    /* libevent would keep all that arrives meanwhile. */
    bufferevent_disable(socket, EV_READ);
}
