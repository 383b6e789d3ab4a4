#include "cli/signal_witness.h"

#include <errno.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WITNESS_NAME "signal-witness"

struct signal_witness {
    int pidfd; /* if it is killed, it is reaped like any orphan, and its pid is free */
    int socket;
};

/* A signal for jleakbpf by name, as from pkill, must not pass for the group's. */
static void take_another_name(const char *last_argument)
{
    size_t size = last_argument + strlen(last_argument) + 1 - program_invocation_name;

    memset(program_invocation_name, 0, size);
    g_strlcpy(program_invocation_name, WITNESS_NAME, size);
    prctl(PR_SET_NAME, WITNESS_NAME);
}

static G_NORETURN void testify(int socket)
{
    sigset_t all, got;
    char question;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    while (recv(STDIN_FILENO, &question, 1, 0) == 1) {
        sigemptyset(&got);
        for (int number; (number = sigtimedwait(&all, NULL, &(struct timespec){0})) > 0;)
            sigaddset(&got, number);
        send(STDIN_FILENO, &got, sizeof(got), MSG_NOSIGNAL);
    }
    _exit(0);
}

static struct signal_witness *fail_to_start(GError **error)
{
    fail(error, "cannot start a process: %s. Check the limits on processes and open files.",
         g_strerror(errno));
    return NULL;
}

struct signal_witness *signal_witness_start(const char *last_argument, GError **error)
{
    struct signal_witness *witness;
    int ends[2];
    pid_t pid;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(error);
    if ((pid = fork()) == 0) {
        take_another_name(last_argument);
        testify(ends[1]);
    }
    witness = pid < 0 ? fail_to_start(error)
                      : g_memdup2(&(struct signal_witness){pidfd_open(pid, 0), ends[0]}, sizeof(*witness));
    close(ends[1]);
    if (!witness)
        close(ends[0]);
    return witness;
}

void signal_witness_free(struct signal_witness *witness)
{
    if (!witness)
        return;
    close(witness->socket);
    pidfd_send_signal(witness->pidfd, SIGKILL, NULL, 0);
    TEMP_FAILURE_RETRY(waitid(P_PIDFD, witness->pidfd, &(siginfo_t){0}, WEXITED));
    close(witness->pidfd);
    g_free(witness);
}

void signal_witness_ask(const struct signal_witness *witness, sigset_t *signals)
{
    sigset_t got;

    sigemptyset(&got);
    pidfd_send_signal(witness->pidfd, SIGCONT, NULL,
                      0); /* the group may have been stopped, and only we continued */
    if (send(witness->socket, "?", 1, MSG_NOSIGNAL) == 1)
        TEMP_FAILURE_RETRY(recv(witness->socket, &got, sizeof(got), 0));
    sigorset(signals, signals, &got);
}
