#include "target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_STARTED = 127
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

/* Answers with an errno if it fails. */
static G_NORETURN void run_child(char **argv, uid_t uid, gid_t gid, int answer_fd)
{
    sigset_t none;

    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!uid || become_user(uid, gid))
        execvp(argv[0], argv);
    _exit(write(answer_fd, &errno, sizeof(errno)) > 0 ? STATUS_NOT_STARTED : EXIT_FAILURE);
}

pid_t launch_program(char **argv, uid_t uid, gid_t gid, GError **error)
{
    int ends[2] = {-1, -1}, cause;
    pid_t pid = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

    if (pid == 0)
        run_child(argv, uid, gid, ends[1]);
    cause = pid < 0 ? errno : 0;
    close(ends[1]);
    if (pid > 0 && read(ends[0], &cause, sizeof(cause)) > 0)
        waitpid(pid, NULL, 0);
    close(ends[0]);
    if (!cause)
        return pid;
    return fail(error, "cannot start %s: %s. Check the command after --; sudo has a PATH of its own.",
                argv[0], g_strerror(cause));
}

void launch_reap_orphans(pid_t pid)
{
    for (siginfo_t child = {0}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) == 0 &&
                                child.si_pid && child.si_pid != pid && child.si_code != CLD_TRAPPED &&
                                waitpid(child.si_pid, NULL, WNOHANG) > 0;)
        continue;
}
