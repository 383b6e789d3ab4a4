#include "runtime/heartbeat.h"

#include "target/proc_status.h"

static pid_t find_thread(pid_t pid, const char *name)
{
    g_autoptr(GDir) threads = proc_threads_open(pid);
    pid_t tid;

    while ((tid = proc_threads_next(threads))) {
        g_autofree char *its_name = proc_thread_file(pid, tid, "comm");

        if (its_name && g_str_equal(g_strchomp(its_name), name))
            break;
    }
    return tid;
}

struct heartbeat heartbeat_find(pid_t pid, const char *thread_name, double period_s)
{
    return (struct heartbeat){pid, find_thread(pid, thread_name), period_s};
}

uint64_t heartbeat_count(const struct heartbeat *heartbeat)
{
    g_autofree char *count =
        heartbeat->tid ? proc_status_field(heartbeat->pid, heartbeat->tid, "voluntary_ctxt_switches") : NULL;

    return count ? g_ascii_strtoull(count, NULL, 10) : 0;
}
