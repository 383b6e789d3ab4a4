#include "cli/started_program.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/invoker.h"
#include "cli/stop_signals.h"
#include "hotspot/jvm.h"
#include "target/launch.h"
#include "target/process_list.h"

enum {
    STATUS_OF_SIGNAL = 128 /* plus its number, as shells and the JVM have it */
};

struct starting {
    const struct tracer_options *options;
    struct ledger *ledger;
    struct jvm *jvm;
    struct tracer *tracer;
    GError **error;
    bool has_loaded_jvm;
};

/* The JVM starts several more threads between the moment from which it can be traced and its main class. */
static bool attach_if_started(void *context, pid_t pid, bool is_new_program)
{
    struct starting *starting = context;

    if (is_new_program)
        g_clear_pointer(&starting->jvm, jvm_free);
    starting->has_loaded_jvm = starting->jvm || process_runs_jvm(pid);
    if (!starting->jvm)
        starting->jvm = jvm_peek(pid, NULL);
    if (!starting->jvm || !jvm_has_started(starting->jvm))
        return false;
    starting->tracer = tracer_attach(pid, starting->options, starting->ledger, starting->error);
    if (!starting->tracer)
        kill(pid, SIGKILL);
    return true;
}

static int status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_OF_SIGNAL + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

struct tracer *started_program_trace(char **argv, const struct tracer_options *options, struct ledger *ledger,
                                     struct started_program *program, GError **error)
{
    struct starting starting = {options, ledger, .error = error};
    struct invoker invoker = invoker_find();
    struct launch launch = {argv, invoker.uid, invoker.gid, attach_if_started, .context = &starting};

    if (!(program->witness = signal_witness_start(argv[g_strv_length(argv) - 1], error)))
        return NULL;
    if (launch_run(&launch, error) && launch.has_ended) {
        program->failure_status = status_of(launch.wait_status);
        if (starting.has_loaded_jvm)
            fail(error, "the JVM ended during its start-up, before it could be traced. See its own message, "
                        "and check its options.");
        else
            fail(
                error,
                "%s ended before it had started a HotSpot JVM in its own process. If it is a script, have it "
                "`exec` java.",
                argv[0]);
    }
    program->pid = starting.tracer ? launch.pid : 0;
    if (!program->pid)
        g_clear_pointer(&program->witness, signal_witness_free);
    jvm_free(starting.jvm);
    return starting.tracer;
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

void started_program_await(struct started_program *program, int signal_number, int signal_fd)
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
        if (sources[0].fd < 0 || TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), -1)) < 0)
            break;
        signal_number = sources[0].revents ? 0 : stop_signals_arrived(signal_fd);
    } while (!sources[0].revents);
    close(sources[0].fd);
    TEMP_FAILURE_RETRY(waitpid(program->pid, &wait_status, 0));
    g_clear_pointer(&program->witness, signal_witness_free);
    /* The program may have ended by the group's signal before we read ours. */
    gather_signals(signal_fd, &all);
    status = status_of(wait_status);
    if (sigismember(&all, status - STATUS_OF_SIGNAL) != 1)
        program->failure_status = status;
}
