#include "agent/token.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define NOT_A_TOKEN "%s must hold the token alone, on one line of printable ASCII, but "
#define UNREADABLE "cannot read %s: %s. Check the path given to --token-file."

enum {
    FILE_BYTES_LIMIT = 8 << 10, /* so that it fits in a request's headers */
    PIPE_PATIENCE_S = 5,
};

struct token {
    char *digest; /* so that comparing takes no time that tells of the token */
};

static bool read_to_end(int fd, const char *path, GString *text, GError **error)
{
    double deadline_s = now_s() + PIPE_PATIENCE_S;
    char bytes[BUFSIZ];
    ssize_t size = 1;

    while (size && text->len <= FILE_BYTES_LIMIT) {
        int patience_ms = (int)((deadline_s - now_s()) * 1000);

        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, MAX(patience_ms, 0)) == 0)
            return fail(error,
                        "cannot read %s: no program wrote it to its end within %d seconds. Check the "
                        "path given to --token-file.",
                        path, PIPE_PATIENCE_S);
        size = read(fd, bytes, sizeof(bytes));
        if (size < 0)
            return fail(error, UNREADABLE, path, g_strerror(errno));
        g_string_append_len(text, bytes, size);
    }
    return true;
}

static bool read_file(const char *path, GString *text, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    bool is_read;

    if (fd < 0)
        return fail(error, UNREADABLE, path, g_strerror(errno));
    is_read = read_to_end(fd, path, text, error);
    close(fd);
    return is_read;
}

static bool check_line(const char *path, const GString *text, GError **error)
{
    size_t start = 0, end = text->len;

    if (text->len > FILE_BYTES_LIMIT)
        return fail(error, NOT_A_TOKEN "it is longer than %d bytes. Check the path given to --token-file.",
                    path, FILE_BYTES_LIMIT);
    while (start < end && g_ascii_isspace(text->str[start]))
        start++;
    while (start < end && g_ascii_isspace(text->str[end - 1]))
        end--;
    if (start == end)
        return fail(error, NOT_A_TOKEN "it is empty. Write the token there, or leave out --token-file.",
                    path);
    for (size_t i = start; i < end; i++) {
        if (text->str[i] == '\n' || text->str[i] == '\r')
            return fail(error, NOT_A_TOKEN "it has several lines. Remove the others.", path);
        if (!g_ascii_isprint(text->str[i]))
            return fail(error,
                        NOT_A_TOKEN "byte %zu is 0x%02x. Save it as ASCII: not as UTF-16, and with no "
                                    "byte order mark.",
                        path, i + 1, (guchar)text->str[i]);
    }
    return true;
}

static char *digest_of(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

struct token *token_read(const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (!read_file(path, text, error) || !check_line(path, text, error))
        return NULL;
    return g_memdup2(&(struct token){digest_of(g_strstrip(text->str))}, sizeof(struct token));
}

void token_free(struct token *token)
{
    if (!token)
        return;
    g_free(token->digest);
    g_free(token);
}

bool token_admits(const struct token *token, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    g_autofree char *digest = NULL;

    if (!authorization || g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    authorization += strlen(scheme);
    digest = digest_of(authorization + strspn(authorization, " "));
    return g_str_equal(digest, token->digest);
}
