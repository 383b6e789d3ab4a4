#include "fleet/start_up.h"

#include "runtime/runtime.h"
#include "target/proc_status.h"

enum {
    FEWEST_THREADS = 4 /* of a JVM that has started */
};

struct start_up {
    pid_t pid;
    struct runtime *jvm;
    bool (*is_wanted)(void *context);
    void (*act)(void *context);
    void *context;
};

static bool has_many_threads(pid_t pid)
{
    g_autofree char *threads = proc_status_field(pid, pid, "Threads");

    return threads && g_ascii_strtoll(threads, NULL, 10) >= FEWEST_THREADS;
}

/* If it cannot be read, its threads tell, and the attach will say why. */
static bool has_started(void *context)
{
    struct start_up *start_up = context;

    start_up->jvm = start_up->jvm ?: runtime_peek(start_up->pid, NULL);
    if (start_up->jvm && start_up->jvm->kind->has_started(start_up->jvm))
        return true;
    return !(start_up->jvm && start_up->jvm->kind->check(start_up->jvm, NULL)) &&
           has_many_threads(start_up->pid);
}

/* Its library may be only half loaded, so what is read of it now is not kept. */
static bool has_started_already(void *context)
{
    pid_t pid = ((struct start_up *)context)->pid;
    struct runtime *jvm = has_many_threads(pid) ? runtime_peek(pid, NULL) : NULL;
    bool has = jvm && jvm->kind->has_started(jvm);

    runtime_free(jvm);
    return has;
}

static bool ask_if_wanted(void *context)
{
    return ((struct start_up *)context)->is_wanted(((struct start_up *)context)->context);
}

static void let_act(void *context)
{
    ((struct start_up *)context)->act(((struct start_up *)context)->context);
}

/* The JVM starts several more threads between those two moments. */
enum hold_outcome start_up_hold(pid_t pid, bool (*is_wanted)(void *context), void (*act)(void *context),
                                void *context)
{
    struct start_up start_up = {pid, NULL, is_wanted, act, context};
    enum hold_outcome outcome =
        hold_run(&(struct hold){pid, ask_if_wanted, has_started_already, has_started, let_act, &start_up});

    runtime_free(start_up.jvm);
    return outcome;
}
