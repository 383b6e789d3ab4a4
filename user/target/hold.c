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

/* Returns whether there were any that had not been seized. */
static bool seize(pid_t pid)
{
    int passes = 0;

    while (passes < MOST_PASSES && ask_of_threads(pid, PTRACE_SEIZE, PTRACE_O_TRACECLONE))
        passes++;
    return passes;
}

/* A thread that is seized while it starts another does not bring that along, so the search for more goes on.
 * The end of the whole process is left for its parent to reap, which may be another thread of ours. */
static enum hold_outcome await_moment(const struct hold *hold)
{
    double began_s = now_s();

    if (hold->has_passed(hold->context))
        return HOLD_LATE;
    while (hold->is_wanted(hold->context)) {
        siginfo_t news = {0};
        int status;

        if (waitid(P_ALL, 0, &news, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) != 0 ||
            (news.si_pid == hold->pid && news.si_code != CLD_TRAPPED))
            return HOLD_NEEDLESS;
        if (!news.si_pid && seize(hold->pid) && hold->has_passed(hold->context))
            return HOLD_LATE;
        if (!news.si_pid)
            g_usleep(now_s() < began_s + USUAL_START_S ? BRISK_POLL_US : SLOW_POLL_US);
        if (!news.si_pid || waitpid(news.si_pid, &status, WNOHANG | __WALL | __WNOTHREAD) <= 0 ||
            !WIFSTOPPED(status))
            continue;
        if (status >> EVENT_SHIFT == PTRACE_EVENT_CLONE && hold->has_come(hold->context))
            return HOLD_IN_TIME;
        ptrace(PTRACE_CONT, news.si_pid, NULL, (long)(status >> EVENT_SHIFT ? 0 : WSTOPSIG(status)));
    }
    return HOLD_NEEDLESS;
}

static gpointer run(gpointer context)
{
    const struct hold *hold = context;
    enum hold_outcome outcome = seize(hold->pid) ? await_moment(hold) : HOLD_REFUSED;

    if (outcome == HOLD_LATE)
        ask_of_threads(hold->pid, PTRACE_INTERRUPT, 0);
    if (outcome == HOLD_IN_TIME || outcome == HOLD_LATE)
        hold->act(hold->context);
    return GINT_TO_POINTER(outcome);
}

enum hold_outcome hold_run(const struct hold *hold)
{
    return GPOINTER_TO_INT(g_thread_join(g_thread_new("hold", run, (gpointer)hold)));
}
