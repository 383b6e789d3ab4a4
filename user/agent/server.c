#include "agent/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

enum {
    EVENT_LIMIT = 512, /* a connection has one or two */
    HEADER_BYTES_LIMIT = 16 << 10,
    UNSENT_BYTES_LIMIT = 32 << 20,
    TIMEOUT_S = 15,
    MOMENT_US = 100 * 1000,
    HTTP_UNAUTHORIZED = 401,
};

struct server {
    struct server_options options;
    struct event_base *base;
    struct evhttp *http;
    struct evconnlistener *listener;
    char *address;
    char *token_digest; /* so that comparing takes no time that tells of the token */
    size_t unsent_bytes;
};

void server_postpone(struct server *server, void (*retry)(int, short, void *), void *context)
{
    event_base_once(server->base, -1, EV_TIMEOUT, retry, context, &(struct timeval){.tv_usec = MOMENT_US});
}

static bool is_crowded(const struct server *server)
{
    return event_base_get_num_events(server->base, EVENT_BASE_COUNT_ADDED) > EVENT_LIMIT;
}

static void listen_again(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *context)
{
    struct server *server = context;

    if (is_crowded(server))
        server_postpone(server, listen_again, server);
    else
        evconnlistener_enable(server->listener);
}

/* Connections must not use up the descriptors that tracing needs. */
static struct bufferevent *on_connection(G_GNUC_UNUSED struct event_base *base, void *context)
{
    struct server *server = context;

    if (is_crowded(server)) {
        evconnlistener_disable(server->listener);
        server_postpone(server, listen_again, server);
    }
    return NULL;
}

static void send_answer(struct evhttp_request *request, int status, const char *content_type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct evbuffer *body = evhttp_request_get_output_buffer(request);

    evhttp_add_header(headers, "Content-Type", content_type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    evhttp_send_reply(request, status, NULL, NULL);
}

void server_answer_text(struct evhttp_request *request, int status, const char *text)
{
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
    send_answer(request, status, "text/plain; charset=utf-8");
}

static void on_sent(const void *bytes, size_t size, void *context)
{
    ((struct server *)context)->unsent_bytes -= size;
    free((void *)bytes);
}

void server_answer(struct server *server, struct evhttp_request *request, const char *content_type,
                   void (*write)(FILE *out, const void *context), const void *context)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = server->unsent_bytes < UNSENT_BYTES_LIMIT ? open_memstream(&bytes, &size) : NULL;

    if (!out) {
        server_answer_text(request, HTTP_SERVUNAVAIL,
                           "Too many large answers are still being fetched. Try again soon.");
        return;
    }
    write(out, context);
    fclose(out);
    server->unsent_bytes += size;
    evbuffer_add_reference(evhttp_request_get_output_buffer(request), bytes, size, on_sent, server);
    send_answer(request, HTTP_OK, content_type);
}

void server_answer_file(struct evhttp_request *request, const char *content_type, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (fd >= 0 && evbuffer_add_file(evhttp_request_get_output_buffer(request), fd, 0, -1) == 0)
        send_answer(request, HTTP_OK, content_type);
    else
        server_answer_text(request, HTTP_NOTFOUND, "That file is gone. / lists what there is.");
}

static bool is_authorised(const struct server *server, struct evhttp_request *request, const char *path)
{
    static const char scheme[] = "Bearer ";
    const char *header = evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
    g_autofree char *digest = NULL;

    if (!server->token_digest || g_strv_contains(server->options.open_paths, path))
        return true;
    if (!header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return false;
    header += strlen(scheme);
    digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, header + strspn(header, " "), -1);
    return g_str_equal(digest, server->token_digest);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct server *server = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";

    if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Allow", "GET, HEAD");
        server_answer_text(request, HTTP_BADMETHOD, "The agent is read-only. Use GET.");
    } else if (!is_authorised(server, request, path)) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "WWW-Authenticate", "Bearer");
        server_answer_text(request, HTTP_UNAUTHORIZED,
                           "Send the token of --token-file, as \"Authorization: Bearer TOKEN\".");
    } else {
        server->options.handle(server->options.context, request, path);
    }
}

static bool read_token(struct server *server, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    const char *token;

    if (!g_file_get_contents(path, &text, NULL, &cause))
        return fail(error, "%s. Check the path given to --token-file.", cause->message);
    token = g_strstrip(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? strlen("\xef\xbb\xbf") : 0));
    if (!*token || strpbrk(token, "\r\n"))
        return fail(error,
                    "%s must hold the token alone, on one line. Write it there, or leave out --token-file.",
                    path);
    server->token_digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    return true;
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
    server->listener = evhttp_bound_socket_get_listener(socket);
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
    evhttp_set_timeout(server->http, TIMEOUT_S);
    evhttp_set_max_headers_size(server->http, HEADER_BYTES_LIMIT);
    evhttp_set_max_body_size(server->http, 0);
    evhttp_set_bevcb(server->http, on_connection, server);
    evhttp_set_gencb(server->http, on_request, server);
    if ((options->token_path && !read_token(server, options->token_path, error)) ||
        !listen_on(server, options->address, error))
        g_clear_pointer(&server, server_free);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    evhttp_free(server->http);
    event_base_free(server->base);
    g_free(server->address);
    g_free(server->token_digest);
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
