#include "cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "output/page.h"

#define ERASE_REST_OF_LINE "\033[K"
#define DEFAULT_COLUMNS 80

static bool status_shown;

void console_init(void)
{
    /* Read-only, so that a report to a closed stream still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static G_GNUC_PRINTF(1, 0) char *format_escaped(const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);

    return page_escape(raw);
}

void console_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = format_escaped(format, arguments);
    va_end(arguments);

    console_clear_status();
    fprintf(stderr, "%s\n", line);
}

void console_error(pid_t pid, const GError *error)
{
    if (pid)
        console_say("jleakbpf: pid %d: %s", pid, error->message);
    else
        console_say("jleakbpf: %s", error->message);
}

bool console_flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    console_say("jleakbpf: cannot write to standard output: %s. Send it to a place with room.",
                g_strerror(errno));
    return false;
}

/* 0 where a status line would be in the way: in a log, or while the shell has the terminal. */
static guint terminal_columns(void)
{
    struct winsize size;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || !g_strcmp0(g_getenv("TERM"), "dumb") ||
        (foreground > 0 && foreground != getpgrp()))
        return 0;
    return size.ws_col ?: DEFAULT_COLUMNS;
}

bool console_shows_status(void)
{
    return terminal_columns();
}

void console_status(const char *format, ...)
{
    guint columns = terminal_columns();
    va_list arguments;

    if (!columns)
        return;
    va_start(arguments, format);
    g_autofree char *line = format_escaped(format, arguments);
    va_end(arguments);

    /* Some terminals wrap as soon as the last column is written. */
    fprintf(stderr, "\r%.*s" ERASE_REST_OF_LINE, (int)(page_fit(line, columns - 1) - line), line);
    status_shown = true;
}

void console_clear_status(void)
{
    if (status_shown)
        fputs("\r" ERASE_REST_OF_LINE, stderr);
    status_shown = false;
}
