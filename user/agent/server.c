#include "agent/server.h"

#include <errno.h>
#include <event2/event.h>
#include <netdb.h>

#include "agent/token.h"
#include "base/clock.h"

#define OVERVIEW_PATIENCE_S 1.0
#define REPORT_PATIENCE_S 60.0

enum {
    UNSENT_OVERVIEW_BYTES = 8 << 20,
    UNSENT_REPORT_BYTES = 32 << 20,
    HTTP_UNAUTHORIZED = 401,
};

struct server {
    struct server_options options;
    struct event_base *base;
    struct evhttp *http;
    struct connections *connections;
    struct lane *overviews, *reports;
    struct token *token; /* NULL for none */
    char *address;
};

static void on_request(struct evhttp_request *request, void *context)
{
    struct server *server = context;
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    struct question question = {evhttp_uri_get_path(uri) ?: "", evhttp_uri_get_query(uri) ?: "", now_s()};
    enum route_kind kind = server->options.classify(question.path);
    bool is_authorised =
        kind == ROUTE_HEALTH || !server->token ||
        token_admits(server->token,
                     evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization"));
    struct connection *connection = connections_receive(server->connections, request);
    struct answer answer;

    if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Allow", "GET, HEAD");
        answer = answer_text(HTTP_BADMETHOD, "The agent is read-only. Use GET.");
    } else if (!is_authorised) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "WWW-Authenticate", "Bearer");
        answer = answer_text(HTTP_UNAUTHORIZED,
                             "Send the token of --token-file, as \"Authorization: Bearer TOKEN\".");
    } else if (kind == ROUTE_HEALTH) {
        answer = server->options.make(server->options.context, &question);
    } else {
        lane_add(kind == ROUTE_OVERVIEW ? server->overviews : server->reports, connection, request, question);
        return;
    }
    answer_send(&answer, request);
}

static char *address_of(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof(address);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

static bool listen_on(struct server *server, const char *address, GError **error)
{
    g_autofree char *uri = g_strconcat("http://", address, NULL), *host = NULL;
    struct evhttp_bound_socket *socket;
    int port;

    if (!g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || port < 0 || !*host)
        return fail(error,
                    "cannot listen on '%s'. Give --listen an address and a port, such as 127.0.0.1:9464 or "
                    "0.0.0.0:9464.",
                    address);
    socket = evhttp_bind_socket_with_handle(server->http, host, port);
    if (!socket)
        return fail(error,
                    "cannot listen on %s: %s. Give --listen an address of this machine, and a free port.",
                    address, g_strerror(errno));
    connections_accept_from(server->connections, evhttp_bound_socket_get_listener(socket));
    server->address = address_of(evhttp_bound_socket_get_fd(socket));
    return true;
}

static void keep_quiet(G_GNUC_UNUSED int severity, G_GNUC_UNUSED const char *message)
{
}

struct server *server_open(const struct server_options *options, GError **error)
{
    struct server *server = g_new(struct server, 1);

    event_set_log_callback(keep_quiet);
    *server = (struct server){*options, .base = event_base_new()};
    server->http = evhttp_new(server->base);
    server->connections = connections_new(server->base, server->http);
    evhttp_set_gencb(server->http, on_request, server);
    if ((options->token_path && !(server->token = token_read(options->token_path, error))) ||
        !listen_on(server, options->address, error)) {
        server_free(server);
        return NULL;
    }
    server->overviews =
        lane_new(server->base, &(struct lane_options){options->make, options->context, UNSENT_OVERVIEW_BYTES,
                                                      OVERVIEW_PATIENCE_S});
    server->reports = lane_new(server->base, &(struct lane_options){options->make, options->context,
                                                                    UNSENT_REPORT_BYTES, REPORT_PATIENCE_S});
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    lane_free(server->overviews);
    lane_free(server->reports);
    evhttp_free(server->http);
    connections_free(server->connections);
    event_base_free(server->base);
    g_free(server->address);
    token_free(server->token);
    g_free(server);
}

const char *server_address(const struct server *server)
{
    return server->address;
}

static void stop(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *base)
{
    event_base_loopbreak(base);
}

void server_run(struct server *server, int stop_fd)
{
    event_base_once(server->base, stop_fd, EV_READ, stop, server->base, NULL);
    event_base_dispatch(server->base);
}
