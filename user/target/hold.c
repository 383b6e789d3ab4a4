/* The hold is ptrace's, from a thread of its own: when that thread ends, or we are killed, the kernel lets go
 * of every thread of the program. */
#include "target/hold.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "target/proc_status.h"

#define USUAL_START_S 2.0

enum {
    EVENT_SHIFT = 16,
    BRISK_POLL_US = 300,
    SLOW_POLL_US = 20000,
    MOST_PASSES = 64,
};

/* Returns for how many of its threads that worked. */
static guint ask_of_threads(pid_t pid, enum __ptrace_request request, long data)
{
    g_autoptr(GDir) threads = proc_threads_open(pid);
    guint count = 0;

    for (pid_t tid; (tid = proc_threads_next(threads));)
        count += ptrace(request, tid, NULL, data) == 0;
    return count;
}

/* A thread may start another just before it is seized. */
static bool seize(pid_t pid)
{
    int passes = 0;

    while (passes < MOST_PASSES && ask_of_threads(pid, PTRACE_SEIZE, PTRACE_O_TRACECLONE))
        passes++;
    return passes;
}

/* The end of the whole process is left for its parent to reap, which may be another thread of ours. */
static bool await_moment(const struct hold *hold)
{
    double began_s = now_s();

    while (hold->is_wanted(hold->context)) {
        siginfo_t news = {0};
        int status;

        if (waitid(P_ALL, 0, &news, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) != 0 ||
            (news.si_pid == hold->pid && news.si_code != CLD_TRAPPED))
            return false;
        if (!news.si_pid)
            g_usleep(now_s() < began_s + USUAL_START_S ? BRISK_POLL_US : SLOW_POLL_US);
        if (!news.si_pid || waitpid(news.si_pid, &status, WNOHANG | __WALL | __WNOTHREAD) <= 0 ||
            !WIFSTOPPED(status))
            continue;
        if (status >> EVENT_SHIFT == PTRACE_EVENT_CLONE && hold->has_come(hold->context))
            return true;
        ptrace(PTRACE_CONT, news.si_pid, NULL, (long)(status >> EVENT_SHIFT ? 0 : WSTOPSIG(status)));
    }
    return false;
}

static gpointer run(gpointer context)
{
    const struct hold *hold = context;
    bool is_late;

    if (!seize(hold->pid))
        return GINT_TO_POINTER(HOLD_REFUSED);
    is_late = hold->has_passed(hold->context);
    if (is_late)
        ask_of_threads(hold->pid, PTRACE_INTERRUPT, 0);
    else if (!await_moment(hold))
        return GINT_TO_POINTER(HOLD_NEEDLESS);
    hold->act(hold->context);
    return GINT_TO_POINTER(is_late ? HOLD_LATE : HOLD_IN_TIME);
}

enum hold_outcome hold_run(const struct hold *hold)
{
    return GPOINTER_TO_INT(g_thread_join(g_thread_new("hold", run, (gpointer)hold)));
}
