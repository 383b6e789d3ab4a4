#include "cli/started_program.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/invoker.h"
#include "cli/stop_signals.h"
#include "target/launch.h"

enum {
    STATUS_OF_SIGNAL = 128, /* plus its number, as shells and the JVM have it */
    REAPING_INTERVAL_MS = 100,
};

static int status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_OF_SIGNAL + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool started_program_start(char **argv, struct started_program *program, GError **error)
{
    struct invoker invoker = invoker_find();

    program->witness = signal_witness_start(argv[g_strv_length(argv) - 1], error);
    program->pid = program->witness ? launch_program(argv, invoker.uid, invoker.gid, error) : 0;
    if (!program->pid)
        g_clear_pointer(&program->witness, signal_witness_free);
    return program->pid;
}

bool started_program_has_ended(void *program)
{
    pid_t pid = ((struct started_program *)program)->pid;
    siginfo_t end = {0};

    launch_reap_orphans(pid);
    return waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           (end.si_pid && end.si_code != CLD_TRAPPED);
}

/* Returns whether there were any. */
static bool gather_signals(int signal_fd, sigset_t *signals)
{
    int count = 0;

    for (int number; (number = stop_signals_arrived(signal_fd)); count++)
        sigaddset(signals, number);
    return count;
}

/* Adds to `signals` all that have come. A signal and its echoes are one. */
static void pass_on(const struct started_program *program, int signal_fd, sigset_t *signals)
{
    sigset_t of_group;

    g_usleep(SIGNAL_ECHO_US);
    sigemptyset(&of_group);
    do
        signal_witness_ask(program->witness, &of_group);
    while (gather_signals(signal_fd, signals));
    if (getpgid(program->pid) != getpgrp())
        sigemptyset(&of_group);
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(signals, number) == 1 && !sigismember(&of_group, number))
            kill(program->pid, number);
    }
}

int started_program_await(struct started_program *program, int signal_number, int signal_fd,
                          bool may_have_killed)
{
    struct pollfd sources[] = {{.fd = pidfd_open(program->pid, 0), .events = POLLIN},
                               {.fd = signal_fd, .events = POLLIN}};
    sigset_t latest, all;
    int wait_status = 0, status;

    sigemptyset(&all);
    do {
        sigemptyset(&latest);
        if (signal_number) {
            sigaddset(&latest, signal_number);
            pass_on(program, signal_fd, &latest);
            sigorset(&all, &all, &latest);
        }
        if (sources[0].fd < 0 ||
            TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), REAPING_INTERVAL_MS)) < 0)
            break;
        launch_reap_orphans(program->pid);
        signal_number = sources[0].revents ? 0 : stop_signals_arrived(signal_fd);
    } while (!sources[0].revents);
    close(sources[0].fd);
    TEMP_FAILURE_RETRY(waitpid(program->pid, &wait_status, 0));
    g_clear_pointer(&program->witness, signal_witness_free);
    /* The program may have ended by the group's signal before we read ours. */
    gather_signals(signal_fd, &all);
    if (may_have_killed)
        sigaddset(&all, SIGKILL);
    status = status_of(wait_status);
    return sigismember(&all, status - STATUS_OF_SIGNAL) == 1 ? 0 : status;
}
