/* The threads tell, and not the cgroup's files, which a container of ours cannot see. */
#include "target/threads_held.h"

#include <string.h>

#include "target/proc_status.h"

enum {
    THREADS_ASKED = 16 /* A JVM's oldest threads are its own, and most of them are always asleep. */
};

static bool is_held(pid_t pid, pid_t tid)
{
    g_autofree char *stat = proc_thread_file(pid, tid, "stat");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_autofree char *waits_in = NULL;

    if (!name_end || !name_end[1])
        return false;
    switch (name_end[2]) {
    case 'T':
    case 't':
    case 'D': /* the version 1 freezer */
        return true;
    case 'R': /* the same on the first releases of Linux 6.1 to 6.12; a thread that can run waits in "0" */
        waits_in = proc_thread_file(pid, tid, "wchan");
        return waits_in && g_ascii_isgraph(*waits_in) && *waits_in != '0';
    case 'S': /* the version 2 freezer, whose trap may be inlined */
        waits_in = proc_thread_file(pid, tid, "wchan");
        return waits_in &&
               (g_str_has_prefix(waits_in, "do_freezer_trap") || g_str_has_prefix(waits_in, "get_signal"));
    default:
        return false;
    }
}

bool threads_are_held(const struct process *process)
{
    pid_t pid = process_pid(process), tid;
    g_autoptr(GDir) threads = is_held(pid, pid) ? proc_threads_open(pid) : NULL;

    for (int i = 0; i < THREADS_ASKED && (tid = proc_threads_next(threads)); i++) {
        if (!is_held(pid, tid))
            return false;
    }
    return threads && process_is_alive(process);
}
