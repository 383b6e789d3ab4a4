#include "trace/sweeps.h"

#include "base/clock.h"
#include "base/hash.h"
#include "trace/budget/crews.h"

/* A class is parsed, and a thread that has no id yet is made, some time before the JVM lists it. */
#define LISTING_LAG_S 1.0

enum {
    LABELS_PER_SWEEP = 1024
};

struct sweeps {
    struct runtime *runtime;
    const struct gauges *gauges;
    struct names *names;
    GHashTable *labels; /* struct thread_label, by a handle's id */
};

struct sweep {
    const struct loaded *loaded;
    double now_s, loaded_since_s; /* since the attach */
    GHashTable *threads;
    bool is_relisted;
    GArray *unlabelled, *unlabelled_ids; /* uint64_t: threads, and their handles */
};

struct sweeps *sweeps_new(struct runtime *runtime, const struct gauges *gauges, struct names *names)
{
    struct sweeps *sweeps = g_new(struct sweeps, 1);

    *sweeps = (struct sweeps){runtime, gauges, names, g_hash_table_new_full(hash_number, NULL, NULL, g_free)};
    return sweeps;
}

void sweeps_free(struct sweeps *sweeps)
{
    if (!sweeps)
        return;
    g_hash_table_unref(sweeps->labels);
    g_free(sweeps);
}

static GHashTable *list_threads(const struct runtime *runtime)
{
    g_autoptr(GArray) list = runtime->kind->list_threads(runtime);
    GHashTable *threads = g_hash_table_new(hash_number, NULL);

    for (guint i = 0; i < list->len; i++)
        g_hash_table_add(threads, GSIZE_TO_POINTER(g_array_index(list, uint64_t, i)));
    return threads;
}

static double born_s(const struct handle *handle)
{
    return handle->born_tick * (TICK_NS / 1e9);
}

static bool is_listed(const struct sweeps *sweeps, struct sweep *sweep, uint64_t thread)
{
    sweep->threads = sweep->threads ?: list_threads(sweeps->runtime);
    return g_hash_table_contains(sweep->threads, GSIZE_TO_POINTER(thread));
}

/* The list may change while it is read, so a thread that it lacks is sought in a second one. */
static bool thread_is_gone(const struct sweeps *sweeps, struct sweep *sweep, uint64_t thread,
                           const struct handle *handle)
{
    if (!handle->mark && born_s(handle) > sweep->now_s - LISTING_LAG_S)
        return false;
    if (!is_listed(sweeps, sweep, thread) && !sweep->is_relisted) {
        g_clear_pointer(&sweep->threads, g_hash_table_unref);
        sweep->is_relisted = true;
    }
    return !is_listed(sweeps, sweep, thread) ||
           (handle->mark &&
            (uint64_t)sweeps->runtime->kind->thread_id(sweeps->runtime, thread) != handle->mark);
}

static bool class_is_gone(const struct sweep *sweep, uint64_t address, const struct handle *handle)
{
    gpointer mark;

    if (!sweep->loaded->classes || born_s(handle) > sweep->loaded_since_s - LISTING_LAG_S ||
        g_hash_table_contains(sweep->loaded->loaders, GSIZE_TO_POINTER(address)))
        return false;
    return !g_hash_table_lookup_extended(sweep->loaded->classes, GSIZE_TO_POINTER(address), NULL, &mark) ||
           (handle->mark && handle->mark != GPOINTER_TO_SIZE(mark));
}

static void keep_label(struct sweeps *sweeps, struct sweep *sweep, GHashTable *kept, uint64_t thread,
                       uint64_t id)
{
    const struct thread_label *known = g_hash_table_lookup(sweeps->labels, GSIZE_TO_POINTER(id));

    if (known) {
        g_hash_table_insert(kept, GSIZE_TO_POINTER(id), g_memdup2(known, sizeof(*known)));
    } else if (sweep->unlabelled->len < LABELS_PER_SWEEP && is_listed(sweeps, sweep, thread)) {
        g_array_append_val(sweep->unlabelled, thread);
        g_array_append_val(sweep->unlabelled_ids, id);
    }
}

static void add_labels(struct sweeps *sweeps, const struct sweep *sweep, GHashTable *kept)
{
    g_autofree struct thread_label *labels =
        runtime_label_threads(sweeps->runtime, sweep->unlabelled, sweeps->names);

    for (guint i = 0; i < sweep->unlabelled->len; i++) {
        if (labels[i].pattern)
            g_hash_table_insert(kept, GSIZE_TO_POINTER(g_array_index(sweep->unlabelled_ids, uint64_t, i)),
                                g_memdup2(&labels[i], sizeof(labels[i])));
    }
}

static bool has_been_armed(const struct handles *handles)
{
    bool is_armed = false;

    for (enum handle_space space = FIRST_SWEPT_SPACE; space < HANDLE_SPACES; space++)
        is_armed |= crew_has_been_armed(handles->probes->state, acquisitions_of(space));
    return is_armed;
}

void sweeps_run(struct sweeps *sweeps, struct handles *handles, struct stacks *stacks)
{
    g_autoptr(GArray) unlabelled = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) unlabelled_ids = g_array_new(false, false, sizeof(uint64_t));
    struct sweep sweep = {.now_s = now_s() - in_seconds(handles->probes->state->start_ns),
                          .unlabelled = unlabelled,
                          .unlabelled_ids = unlabelled_ids};
    GHashTable *labels;

    if (!has_been_armed(handles) || !process_is_alive(sweeps->runtime->process))
        return;
    labels = g_hash_table_new_full(hash_number, NULL, NULL, g_free);
    sweep.loaded = &gauges_loaded(sweeps->gauges)->loaded;
    sweep.loaded_since_s =
        gauges_loaded(sweeps->gauges)->since_s - in_seconds(handles->probes->state->start_ns);
    handles_refresh(handles);
    for (guint i = 0; i < handles->keys->len; i++) {
        struct handle_key key = g_array_index(handles->keys, struct handle_key, i);
        struct handle handle = g_array_index(handles->values, struct handle, i);
        bool is_gone = key.space == SPACE_THREAD
                           ? thread_is_gone(sweeps, &sweep, key.handle, &handle)
                           : key.space == SPACE_CLASS && class_is_gone(&sweep, key.handle, &handle);

        if (!is_gone && key.space == SPACE_THREAD)
            keep_label(sweeps, &sweep, labels, key.handle, handle.id);
        else if (is_gone && process_is_alive(sweeps->runtime->process) && handles_take(handles, i, &handle))
            stacks_note_gone(stacks, &handle);
    }
    add_labels(sweeps, &sweep, labels);
    if (process_is_alive(sweeps->runtime->process)) {
        g_hash_table_unref(sweeps->labels);
        sweeps->labels = g_hash_table_ref(labels);
    }
    g_hash_table_unref(labels);
    g_clear_pointer(&sweep.threads, g_hash_table_unref);
}

uint64_t sweeps_last_examined_class(const struct sweeps *sweeps)
{
    return gauges_loaded(sweeps->gauges)->examined_id;
}

uint32_t sweeps_thread_key(const struct sweeps *sweeps, struct thread_names *threads,
                           const struct handle_key *key, const struct handle *handle)
{
    const struct thread_label *label;

    if (key->space != SPACE_THREAD)
        return handle->thread_key;
    label = g_hash_table_lookup(sweeps->labels, GSIZE_TO_POINTER(handle->id));
    return label ? thread_names_key(threads, (struct thread_name){label->pattern, label->group}) : 0;
}
