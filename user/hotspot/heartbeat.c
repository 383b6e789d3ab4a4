#include "hotspot/heartbeat.h"

#include "target/proc_status.h"

/* The quickest first. A flag that the JVM lacks reads as 0. */
static const struct timer {
    const char *thread; /* as the kernel cuts its name short */
    const char *period_ms_flag, *enabling_flag;
    size_t enabling_bytes;
} TIMERS[] = {
    {"VM Periodic Tas", "PerfDataSamplingInterval", "UsePerfData", sizeof(bool)},
    {"Monitor Deflati", "AsyncDeflationInterval", "GuaranteedAsyncDeflationInterval", sizeof(uint32_t)},
    {"VM Thread", "GuaranteedSafepointInterval", "GuaranteedSafepointInterval", sizeof(uint32_t)},
};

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

struct heartbeat heartbeat_find(struct jvm *jvm)
{
    pid_t pid = process_pid(jvm->process);

    for (const struct timer *timer = TIMERS; timer < TIMERS + G_N_ELEMENTS(TIMERS); timer++) {
        uint64_t period_ms = vm_flag(jvm->vm, timer->period_ms_flag, sizeof(uint32_t));

        if (period_ms && vm_flag(jvm->vm, timer->enabling_flag, timer->enabling_bytes))
            return (struct heartbeat){pid, find_thread(pid, timer->thread), (double)period_ms / 1000};
    }
    return (struct heartbeat){0};
}

uint64_t heartbeat_count(const struct heartbeat *heartbeat)
{
    g_autofree char *count =
        heartbeat->tid ? proc_status_field(heartbeat->pid, heartbeat->tid, "voluntary_ctxt_switches") : NULL;

    return count ? g_ascii_strtoull(count, NULL, 10) : 0;
}
