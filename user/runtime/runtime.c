#include "runtime/runtime.h"

#include <poll.h>

#include "target/library.h"

enum {
    START_UP_POLL_MS = 20,
    START_UP_POLLS = 250,
    LABELS_AT_ONCE = 64,
};

/* OpenJ9 has a libjvm.so too. */
static const struct runtime_kind *kind_of(const struct process *process, GError **error)
{
    if (library_is_mapped(process, "libj9vm29.so"))
        return &OPENJ9;
    if (library_is_mapped(process, "libjvm.so"))
        return &HOTSPOT;
    fail(error, "it is not a JVM (it has not loaded libjvm.so). "
                "Give the pid of the java process itself: `pgrep -a java` lists them.");
    return NULL;
}

struct runtime *runtime_peek(pid_t pid, GError **error)
{
    struct process *process = process_open(pid, error);
    const struct runtime_kind *kind = process ? kind_of(process, error) : NULL;
    struct runtime *runtime = kind ? kind->peek(process, error) : NULL;

    if (process && !runtime) {
        process_check_still_runs(process, error);
        process_free(process);
    }
    return runtime;
}

static bool await_start(struct runtime *runtime, GError **error)
{
    struct pollfd end = {.fd = process_exit_fd(runtime->process), .events = POLLIN};

    for (int i = 0; runtime_is_starting(runtime); i++) {
        if (i == START_UP_POLLS || poll(&end, 1, START_UP_POLL_MS) > 0)
            return fail(error,
                        "its JVM has not finished starting, or has shut down. Try again once it runs.");
    }
    return runtime->kind->has_started(runtime) || runtime->kind->check(runtime, error);
}

static struct runtime *give_up(struct runtime *runtime, GError **error)
{
    if (runtime)
        process_check_still_runs(runtime->process, error);
    runtime_free(runtime);
    return NULL;
}

struct runtime *runtime_await(pid_t pid, GError **error)
{
    struct runtime *runtime = runtime_peek(pid, error);

    if (!runtime || !await_start(runtime, error))
        return give_up(runtime, error);
    runtime->main_class = runtime->kind->read_main_class(runtime);
    return runtime;
}

struct runtime *runtime_open(pid_t pid, GError **error)
{
    struct runtime *runtime = runtime_await(pid, error);

    return runtime && runtime->kind->read_layout(runtime, error) ? runtime : give_up(runtime, error);
}

void runtime_free(struct runtime *runtime)
{
    struct process *process = runtime ? runtime->process : NULL;

    if (!runtime)
        return;
    g_free(runtime->main_class);
    runtime->kind->free(runtime);
    process_free(process);
}

static struct thread_label make_label(struct names *names, const char *name, const char *group)
{
    return name ? (struct thread_label){names_pattern(names, name) ?: "", names_string(names, group)}
                : (struct thread_label){0};
}

static void label_batch(struct runtime *runtime, const uint64_t *threads, guint count, struct names *names,
                        struct thread_label *labels)
{
    struct heap_activity before = runtime->kind->heap_activity(runtime), after;
    char *texts[LABELS_AT_ONCE][2] = {0};
    bool is_sound;

    runtime->kind->forget_heap(runtime);
    for (guint i = 0; !before.in_pause && i < count; i++)
        runtime->kind->read_thread_names(runtime, threads[i], &texts[i][0], &texts[i][1]);
    after = runtime->kind->heap_activity(runtime);
    is_sound = !after.in_pause && !after.has_ended && after.collections == before.collections;
    for (guint i = 0; i < count; i++) {
        labels[i] = make_label(names, is_sound ? texts[i][0] : NULL, texts[i][1]);
        g_free(texts[i][0]);
        g_free(texts[i][1]);
    }
}

struct thread_label *runtime_label_threads(struct runtime *runtime, const GArray *threads,
                                           struct names *names)
{
    struct thread_label *labels = g_new(struct thread_label, threads->len);

    for (guint i = 0; i < threads->len; i += LABELS_AT_ONCE)
        label_batch(runtime, &g_array_index(threads, uint64_t, i), MIN(threads->len - i, LABELS_AT_ONCE),
                    names, labels + i);
    return labels;
}
