/* OpenJ9, as the rest of jleakbpf sees a JVM. */
#include "openj9/classes.h"
#include "openj9/code.h"
#include "openj9/finalizers.h"
#include "openj9/probing/probing.h"
#include "openj9/survey/live_heap.h"
#include "openj9/threads.h"

enum {
    MOST_SEGMENTS = 1 << 20,
    SEGMENT_IS_SHARED = 0x8000000,
};

struct openj9 {
    struct runtime runtime;
    struct j9 *jvm;
    struct j9 heap; /* a view */
};

static struct openj9 *self(const struct runtime *runtime)
{
    return (struct openj9 *)runtime;
}

static struct runtime *peek(struct process *process, GError **error)
{
    struct openj9 openj9 = {{.kind = &OPENJ9, .process = process}, .jvm = j9_peek(process, error)};

    return openj9.jvm ? g_memdup2(&openj9, sizeof(openj9)) : NULL;
}

static void free_openj9(struct runtime *runtime)
{
    j9_end_view(&self(runtime)->heap);
    j9_free(self(runtime)->jvm);
    g_free(runtime);
}

static bool check(const struct runtime *runtime, GError **error)
{
    return j9_check(self(runtime)->jvm, error);
}

static bool has_started(struct runtime *runtime)
{
    return j9_has_started(self(runtime)->jvm);
}

static char *read_main_class(struct runtime *runtime)
{
    return j9_read_main_class(self(runtime)->jvm);
}

static bool read_layout(struct runtime *runtime, GError **error)
{
    struct j9 *jvm = self(runtime)->jvm;

    if (!j9_read_layout(jvm, error))
        return false;
    self(runtime)->heap = j9_view(jvm);
    runtime->version = jvm->version;
    runtime->collector = jvm->policy.name;
    runtime->heap_max_bytes = jvm->heap_max_bytes;
    runtime->heap_low = jvm->heap_low;
    runtime->heap_high = jvm->heap_high;
    runtime->registers_at_once = runtime->lists_at_once = runtime->starts_finalizer_late = true;
    runtime->code = j9_code_reader(jvm);
    return true;
}

static bool plan_probes(struct runtime *runtime, G_GNUC_UNUSED const struct tracer_options *options,
                        const GError *refusal, struct names *names, struct groundwork *groundwork,
                        GError **error)
{
    if (!read_layout(runtime, error))
        return false;
    j9_plan_probes(self(runtime)->jvm, refusal, names, groundwork);
    return true;
}

static struct heap_survey *survey(struct runtime *runtime, struct names *names,
                                  const struct marking_client *client, GError **error)
{
    return j9_survey(self(runtime)->jvm, names, client, error);
}

static char *name_class(const struct runtime *runtime, uint64_t klass)
{
    return j9_class_name(self(runtime)->jvm, klass);
}

static uint64_t superclass(const struct runtime *runtime, uint64_t klass)
{
    return j9_superclass(self(runtime)->jvm, klass);
}

static uint32_t fingerprint(const struct runtime *runtime, uint64_t klass)
{
    return class_fingerprint(self(runtime)->jvm, klass);
}

static struct heap_activity read_activity(const struct runtime *runtime)
{
    return j9_heap_activity(self(runtime)->jvm);
}

static void forget_heap(struct runtime *runtime)
{
    copies_forget(self(runtime)->heap.copies);
}

static uint64_t class_of(struct runtime *runtime, uint64_t object)
{
    return j9_class_of(&self(runtime)->heap, object);
}

static void read_direct_buffers(struct runtime *runtime, struct direct_buffers *buffers)
{
    j9_read_direct_buffers(&self(runtime)->heap, buffers);
}

static uint64_t queue_length(struct runtime *runtime)
{
    return j9_queue_length(self(runtime)->jvm);
}

/* Each scavenge turns the queue round, so there is no place to go on from. */
static enum list_walk list_unfinalized(struct runtime *runtime, G_GNUC_UNUSED uint64_t after,
                                       G_GNUC_UNUSED guint limit, GArray *found)
{
    const struct j9 *heap = &self(runtime)->heap;

    return j9_list_registered(heap, found) && j9_list_queued(heap, found) ? LIST_ENDED : LIST_TORN;
}

/* System.runFinalization() only waits for the one thread. */
static uint64_t find_finalizer(struct runtime *runtime, enum finalizer_role role)
{
    return role == FINALIZER_MAIN ? j9_find_finalizer(self(runtime)->jvm) : 0;
}

static bool is_still_finalizer(struct runtime *runtime, uint64_t thread,
                               G_GNUC_UNUSED enum finalizer_role role)
{
    return j9_is_finalizer(self(runtime)->jvm, thread);
}

static void look_at_finalizer(struct runtime *runtime, uint64_t thread, G_GNUC_UNUSED bool is_marking,
                              struct finalizer_look *look)
{
    j9_look_at_finalizer(self(runtime)->jvm, &self(runtime)->heap, thread, look);
}

static GArray *list_threads(const struct runtime *runtime)
{
    return j9_list_threads(self(runtime)->jvm);
}

static pid_t thread_id(const struct runtime *runtime, uint64_t thread)
{
    return j9_thread_id(self(runtime)->jvm, thread);
}

static void read_thread_names(struct runtime *runtime, uint64_t thread, char **name, char **group)
{
    const struct j9 *heap = &self(runtime)->heap;
    uint64_t object = j9_carrier_object(heap, thread);

    *name = j9_thread_name(heap, object);
    *group = j9_thread_group(heap, object);
}

static uint64_t allocated_bytes(const struct runtime *runtime)
{
    return j9_allocated_bytes(self(runtime)->jvm);
}

/* A class is marked by its read-only part. */
static bool list_loaded(struct runtime *runtime, struct loaded *loaded)
{
    g_autoptr(GArray) classes = j9_list_classes(self(runtime)->jvm);

    *loaded = loaded_new();
    for (guint i = 0; classes && i < classes->len; i++) {
        const struct listed_class *listed = &g_array_index(classes, struct listed_class, i);

        if (listed->flags & CLASS_IS_ARRAY)
            continue;
        g_hash_table_insert(loaded->classes, GSIZE_TO_POINTER(listed->address),
                            GSIZE_TO_POINTER(listed->rom));
        g_hash_table_add(loaded->loaders, GSIZE_TO_POINTER(listed->loader));
    }
    return classes;
}

static void list_segments(const struct j9 *jvm, uint64_t list_at, enum memory_part part, GArray *ranges)
{
    uint64_t segment = jvm_word(jvm, jvm_word(jvm, list_at) + jvm->at.segments_first);

    for (int i = 0; segment && i < MOST_SEGMENTS;
         i++, segment = jvm_word(jvm, segment + jvm->at.segment_next)) {
        if (!(jvm_word(jvm, segment + jvm->at.segment_type) & SEGMENT_IS_SHARED))
            memory_range_add(ranges, jvm_word(jvm, segment + jvm->at.segment_start),
                             jvm_word(jvm, segment + jvm->at.segment_end), part);
    }
}

static void list_ranges(const struct runtime *runtime, GArray *ranges)
{
    J9_VIEW view = j9_view(self(runtime)->jvm);

    list_segments(&view, view.layout.vm + view.at.vm_class_segments, MEMORY_METASPACE, ranges);
    if (view.jit) {
        list_segments(&view, view.jit + view.at.jit_code_segments, MEMORY_CODE, ranges);
        list_segments(&view, view.jit + view.at.jit_data_segments, MEMORY_CODE, ranges);
    }
    j9_list_stacks(self(runtime)->jvm, ranges);
}

const struct runtime_kind OPENJ9 = {
    .allocator_library = "libj9prt29.so",
    .peek = peek,
    .free = free_openj9,
    .check = check,
    .has_started = has_started,
    .read_main_class = read_main_class,
    .read_layout = read_layout,
    .plan_probes = plan_probes,
    .survey = survey,
    .class_name = name_class,
    .superclass = superclass,
    .class_fingerprint = fingerprint,
    .heap_activity = read_activity,
    .forget_heap = forget_heap,
    .class_of = class_of,
    .read_direct_buffers = read_direct_buffers,
    .queue_length = queue_length,
    .list_unfinalized = list_unfinalized,
    .find_finalizer = find_finalizer,
    .is_still_finalizer = is_still_finalizer,
    .look_at_finalizer = look_at_finalizer,
    .list_threads = list_threads,
    .thread_id = thread_id,
    .read_thread_names = read_thread_names,
    .allocated_bytes = allocated_bytes,
    .list_loaded = list_loaded,
    .list_ranges = list_ranges,
};
