#include "agent/connections.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <stdbool.h>

enum {
    HEADER_BYTES_LIMIT = 16 << 10,
    RECEIVED_BYTES_LIMIT = 2 * HEADER_BYTES_LIMIT, /* libevent does not bound the lines of a chunked body */
    RECEIVED_LINES_LIMIT = 100,                    /* a header of one byte takes a hundred in memory */
    KERNEL_BUFFER_BYTES = 16 << 10,
    BACKLOG = 1024,
    TIMEOUT_S = 15,
};

enum {
    PRIORITY_REVIEW,
    PRIORITY_DEFAULT, /* libevent's is the middle one */
    PRIORITIES,
};

struct connection {
    struct connections *all;
    struct bufferevent *socket;
    struct evhttp_connection *http;
    size_t received_bytes, received_lines;
    bool has_request;
    void (*on_close)(void *context); /* NULL unless it is reserved */
    void *context;
};

struct connections {
    struct evconnlistener *listener;
    struct event *review; /* runs as soon as the present callback of libevent has returned */
    struct bufferevent *accepted;
    GQueue open; /* oldest first */
};

static bool sends_too_much(const struct connection *connection)
{
    return !connection->has_request && (connection->received_bytes > RECEIVED_BYTES_LIMIT ||
                                        connection->received_lines > RECEIVED_LINES_LIMIT);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct connection *connection = context;
    const unsigned char *bytes = change->n_added ? evbuffer_pullup(input, -1) : NULL;

    if (!bytes)
        return;
    connection->received_bytes += change->n_added;
    for (size_t end = evbuffer_get_length(input), i = end - change->n_added; i < end; i++)
        connection->received_lines += bytes[i] == '\n';
    if (sends_too_much(connection))
        event_active(connection->all->review, 0, 0);
}

static void forget(G_GNUC_UNUSED struct evhttp_connection *http, void *context)
{
    struct connection *connection = context;

    evbuffer_remove_cb(bufferevent_get_input(connection->socket), on_input, connection);
    g_queue_remove(&connection->all->open, connection);
    if (connection->on_close)
        connection->on_close(connection->context);
    g_free(connection);
}

/* libevent 2.1 shows a connection only with its first request, but makes it the argument of its socket's
 * callbacks before that. There is none if it could not set the connection up. */
static void adopt(struct connections *connections, struct bufferevent *socket)
{
    void *http = NULL;

    bufferevent_getcb(socket, NULL, NULL, NULL, &http);
    if (http) {
        struct connection *connection = g_new(struct connection, 1);

        *connection = (struct connection){connections, socket, .http = http};
        evhttp_connection_set_closecb(http, forget, connection);
        evbuffer_add_cb(bufferevent_get_input(socket), on_input, connection);
        g_queue_push_tail(&connections->open, connection);
    }
    bufferevent_decref(socket);
}

static void review(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *context)
{
    struct connections *connections = context;

    if (connections->accepted)
        adopt(connections, g_steal_pointer(&connections->accepted));
    for (GList *link = connections->open.head, *next; link; link = next) {
        struct connection *connection = link->data;

        next = link->next;
        if (sends_too_much(connection) ||
            (connections->open.length > CONNECTION_LIMIT && !connection->on_close))
            connection_close(connection);
    }
    evconnlistener_enable(connections->listener);
}

/* One in each turn of the loop, or a burst would push a connection out before its request was read. */
static struct bufferevent *on_accept(struct event_base *base, void *context)
{
    struct connections *connections = context;

    connections->accepted = bufferevent_socket_new(base, -1, 0);
    bufferevent_incref(connections->accepted);
    evconnlistener_disable(connections->listener);
    event_active(connections->review, 0, 0);
    return connections->accepted;
}

/* Each connection inherits these. The kernel would let its buffers grow to megabytes, at our cgroup's
 * expense, and keep them after we have closed it. */
static void bound_kernel_buffers(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){KERNEL_BUFFER_BYTES}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){KERNEL_BUFFER_BYTES}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){TIMEOUT_S * 1000}, sizeof(int));
}

struct connections *connections_new(struct event_base *base, struct evhttp *http)
{
    struct connections *connections = g_new(struct connections, 1);

    event_base_priority_init(base, PRIORITIES);
    *connections = (struct connections){.review = event_new(base, -1, 0, review, connections)};
    event_priority_set(connections->review, PRIORITY_REVIEW);
    evhttp_set_timeout(http, TIMEOUT_S);
    evhttp_set_max_headers_size(http, HEADER_BYTES_LIMIT);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_bevcb(http, on_accept, connections);
    return connections;
}

void connections_accept_from(struct connections *connections, struct evconnlistener *listener)
{
    connections->listener = listener;
    bound_kernel_buffers(evconnlistener_get_fd(listener));
    listen(evconnlistener_get_fd(listener), BACKLOG);
}

void connections_free(struct connections *connections)
{
    if (connections->accepted)
        bufferevent_decref(connections->accepted);
    event_free(connections->review);
    g_free(connections);
}

static int differs_from(gconstpointer connection, gconstpointer http)
{
    return ((const struct connection *)connection)->http != http;
}

struct connection *connections_receive(struct connections *connections, struct evhttp_request *request)
{
    struct connection *connection =
        g_queue_find_custom(&connections->open, evhttp_request_get_connection(request), differs_from)->data;

    connection->has_request = true;
    bufferevent_disable(connection->socket, EV_READ | EV_WRITE);
    evhttp_clear_headers(evhttp_request_get_input_headers(request));
    return connection;
}

void connection_reserve(struct connection *connection, void (*on_close)(void *context), void *context)
{
    connection->on_close = on_close;
    connection->context = context;
}

void connection_close(struct connection *connection)
{
    evhttp_connection_free(connection->http);
}
