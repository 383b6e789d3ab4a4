/* The hold is ptrace's, from a thread of its own: when that thread ends, or we are killed, the kernel lets go
 * of every thread of the program. */
#include "target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EVENT_SHIFT = 16,
    STATUS_NOT_STARTED = 127,
};

struct holding {
    struct launch *launch;
    int cause; /* an errno */
};

static bool become_user(uid_t uid, gid_t gid)
{
    const struct passwd *user = getpwuid(uid);

    if (user) {
        setenv("HOME", user->pw_dir, true);
        setenv("USER", user->pw_name, true);
        setenv("LOGNAME", user->pw_name, true);
    }
    return !(user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) && !setresgid(gid, gid, gid) &&
           !setresuid(uid, uid, uid);
}

/* Waits for a byte on the socket, and answers with an errno if it fails. */
static G_NORETURN void run_child(const struct launch *launch, int socket)
{
    sigset_t none;
    int cause;
    char go;

    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (read(socket, &go, 1) == 1 && (!launch->uid || become_user(launch->uid, launch->gid)))
        execvp(launch->argv[0], launch->argv);
    cause = errno;
    send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
    _exit(STATUS_NOT_STARTED);
}

static void supervise(struct launch *launch)
{
    bool is_new_program = true;
    int status;

    for (pid_t tid; (tid = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL | __WNOTHREAD))) > 0;) {
        int event = status >> EVENT_SHIFT;

        if (!WIFSTOPPED(status) && tid == launch->pid) {
            launch->has_ended = true;
            launch->wait_status = status;
            return;
        }
        is_new_program |= event == PTRACE_EVENT_EXEC;
        if (event == PTRACE_EVENT_CLONE) {
            if (launch->on_thread(launch->context, launch->pid, is_new_program))
                return;
            is_new_program = false;
        }
        if (WIFSTOPPED(status))
            ptrace(PTRACE_CONT, tid, NULL, (long)(event ? 0 : WSTOPSIG(status)));
    }
}

static gpointer hold(gpointer context)
{
    struct holding *holding = context;
    struct launch *launch = holding->launch;
    sigset_t all;
    int ends[2];

    /* Threads that on_thread starts inherit this. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        holding->cause = errno;
        return NULL;
    }
    launch->pid = fork();
    if (launch->pid == 0) {
        close(ends[0]);
        run_child(launch, ends[1]);
    }
    if (launch->pid < 0 ||
        ptrace(PTRACE_SEIZE, launch->pid, NULL, (long)(PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC)) != 0 ||
        send(ends[0], "", 1, MSG_NOSIGNAL) != 1) {
        holding->cause = errno;
    } else {
        supervise(launch);
        recv(ends[0], &holding->cause, sizeof(holding->cause), MSG_DONTWAIT);
    }
    close(ends[0]);
    close(ends[1]);
    return NULL;
}

bool launch_run(struct launch *launch, GError **error)
{
    struct holding holding = {launch, 0};

    g_thread_join(g_thread_new("launch", hold, &holding));
    return !holding.cause ||
           fail(error, "cannot start %s: %s. Check the command after --; sudo has a PATH of its own.",
                launch->argv[0], g_strerror(holding.cause));
}
