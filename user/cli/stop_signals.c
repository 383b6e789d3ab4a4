#include "cli/stop_signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/signalfd.h>
#include <unistd.h>

static _Atomic gint64 first_signal_us;

int stop_signals_open(GError **error)
{
    struct sigaction hangup;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* A blocked signal is queued even if it is ignored, which would defeat nohup. */
    if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

    if (fd < 0)
        fail(error, "cannot watch for Ctrl-C: %s. Check the limit on open files (ulimit -n).",
             g_strerror(errno));
    return fd;
}

int stop_signals_arrived(int fd)
{
    struct signalfd_siginfo info;

    return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

static void on_interrupt(int number)
{
    gint64 now_us = g_get_monotonic_time();

    if (!first_signal_us) {
        first_signal_us = now_us;
    } else if (now_us - first_signal_us > SIGNAL_ECHO_US) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void stop_signals_allow_abort(bool already_signalled)
{
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    sigset_t interrupt;

    first_signal_us = already_signalled ? g_get_monotonic_time() : 0;
    sigaction(SIGINT, &action, NULL);
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}
