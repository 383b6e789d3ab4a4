/* HotSpot, as the rest of jleakbpf sees a JVM. */
#include "hotspot/classes.h"
#include "hotspot/code.h"
#include "hotspot/direct_buffers.h"
#include "hotspot/finalizers.h"
#include "hotspot/loaded.h"
#include "hotspot/methods.h"
#include "hotspot/owners.h"
#include "hotspot/probing/probing.h"
#include "hotspot/survey/live_heap.h"
#include "hotspot/threads.h"

#define SECONDARY_NAME "Secondary finalizer"

struct hotspot {
    struct runtime runtime;
    struct jvm *jvm;
    struct heap *heap;
    struct gc_layout spaces;
    struct finalizer_layout finalizers;
};

static struct hotspot *self(const struct runtime *runtime)
{
    return (struct hotspot *)runtime;
}

static struct runtime *peek(struct process *process, GError **error)
{
    struct hotspot hotspot = {{.kind = &HOTSPOT, .process = process}, .jvm = jvm_peek(process, error)};

    return hotspot.jvm ? g_memdup2(&hotspot, sizeof(hotspot)) : NULL;
}

static void free_hotspot(struct runtime *runtime)
{
    heap_free(self(runtime)->heap);
    jvm_free(self(runtime)->jvm);
    g_free(runtime);
}

static bool check(const struct runtime *runtime, GError **error)
{
    return vm_check(self(runtime)->jvm->vm, error);
}

static bool has_started(struct runtime *runtime)
{
    return jvm_has_started(self(runtime)->jvm);
}

static char *read_main_class(struct runtime *runtime)
{
    return jvm_read_main_class(self(runtime)->jvm);
}

/* Once the collector has been read. */
static bool describe(struct runtime *runtime, const char *collector, GError **error)
{
    struct jvm *jvm = self(runtime)->jvm;
    uint64_t metaspace_limit = vm_flag(jvm->vm, "MaxMetaspaceSize", WORD);

    self(runtime)->heap = heap_new(jvm);
    runtime->version = jvm->version;
    runtime->collector = collector;
    runtime->heap_max_bytes = vm_flag(jvm->vm, "MaxHeapSize", WORD);
    runtime->metaspace_limit = metaspace_limit >> 60 ? 0 : metaspace_limit;
    runtime->heap_low = jvm->objects.heap_low;
    runtime->heap_high = jvm->objects.heap_high;
    runtime->moves_objects_unseen = jvm->moves_objects_unseen;
    runtime->code = code_reader_of(jvm);
    return check(runtime, error);
}

static bool read_layout(struct runtime *runtime, GError **error)
{
    struct collector_facts collector;

    if (!jvm_read_layout(self(runtime)->jvm, false, NULL, error))
        return false;
    collector = collector_read_spaces(self(runtime)->jvm);
    self(runtime)->spaces = collector.layout;
    return describe(runtime, collector.name, error);
}

static bool plan_probes(struct runtime *runtime, const struct tracer_options *options, const GError *refusal,
                        struct names *names, struct groundwork *groundwork, GError **error)
{
    struct jvm *jvm = self(runtime)->jvm;

    if (!jvm_read_layout(jvm, !refusal, options->symbols_path, error))
        return false;
    probing_plan(jvm, options, refusal, names, groundwork);
    self(runtime)->finalizers = finalizer_layout_read(jvm);
    return describe(runtime, groundwork->identity.collector, error);
}

static struct heap_survey *survey(struct runtime *runtime, struct names *names,
                                  const struct marking_client *client, GError **error)
{
    return live_heap_survey(self(runtime)->jvm, &self(runtime)->spaces, names, client, error);
}

static char *name_class(const struct runtime *runtime, uint64_t klass)
{
    return class_name(self(runtime)->jvm, klass);
}

static uint64_t superclass(const struct runtime *runtime, uint64_t klass)
{
    return class_super(self(runtime)->jvm, klass);
}

static uint32_t class_fingerprint(const struct runtime *runtime, uint64_t klass)
{
    return klass_fingerprint(self(runtime)->jvm, klass);
}

static bool class_owns(const struct runtime *runtime, uint64_t klass, enum handle_space *space)
{
    struct owner owner = owner_of_class(self(runtime)->jvm, klass);

    *space = owner.space;
    return owner.is_owner;
}

static char *constructor_signature(const struct runtime *runtime, const struct raw_frame *constructor)
{
    g_autofree char *text = method_signature(self(runtime)->jvm, constructor->place);

    return method_is_still_there(self(runtime)->jvm, constructor) ? g_steal_pointer(&text) : NULL;
}

static struct heap_activity read_activity(const struct runtime *runtime)
{
    return heap_activity(self(runtime)->heap);
}

static void forget_heap(struct runtime *runtime)
{
    heap_forget(self(runtime)->heap);
}

static uint64_t class_of(struct runtime *runtime, uint64_t object)
{
    return heap_klass(self(runtime)->heap, object);
}

static void read_direct_buffers(struct runtime *runtime, struct direct_buffers *buffers)
{
    direct_buffers_read(self(runtime)->jvm, self(runtime)->heap, buffers);
}

static uint64_t queue_length(struct runtime *runtime)
{
    return finalizer_queue_length(self(runtime)->jvm, &self(runtime)->finalizers, self(runtime)->heap);
}

static enum list_walk list_unfinalized(struct runtime *runtime, uint64_t after, guint limit, GArray *found)
{
    struct hotspot *hotspot = self(runtime);
    enum list_walk walk =
        finalizers_walk(hotspot->jvm, &hotspot->finalizers, hotspot->heap, after, limit, found);

    owners_find_open(hotspot->jvm, hotspot->heap, found);
    return walk;
}

static uint64_t find_finalizer(struct runtime *runtime, enum finalizer_role role)
{
    return role == FINALIZER_MAIN
               ? thread_find(self(runtime)->jvm, self(runtime)->heap,
                             "java.lang.ref.Finalizer$FinalizerThread")
               : thread_find_named(self(runtime)->jvm, self(runtime)->heap, SECONDARY_NAME);
}

static bool is_still_finalizer(struct runtime *runtime, uint64_t thread, enum finalizer_role role)
{
    return role == FINALIZER_MAIN ||
           thread_has_name(self(runtime)->jvm, self(runtime)->heap, thread, SECONDARY_NAME);
}

static void look_at_finalizer(struct runtime *runtime, uint64_t thread, bool is_marking,
                              struct finalizer_look *look)
{
    struct hotspot *hotspot = self(runtime);

    thread_stack_take(hotspot->jvm, thread, &look->stack);
    heap_forget(hotspot->heap);
    finalizer_find_running(hotspot->jvm, &hotspot->finalizers, hotspot->heap, is_marking, look);
}

static GArray *list_threads(const struct runtime *runtime)
{
    return thread_list(self(runtime)->jvm);
}

static pid_t read_thread_id(const struct runtime *runtime, uint64_t thread)
{
    return thread_id(self(runtime)->jvm, thread);
}

static void read_thread_names(struct runtime *runtime, uint64_t thread, char **name, char **group)
{
    thread_read_names(self(runtime)->jvm, self(runtime)->heap, thread, name, group);
}

static uint64_t allocated_bytes(const struct runtime *runtime)
{
    return threads_allocated_bytes(self(runtime)->jvm);
}

static struct heartbeat find_heartbeat(struct runtime *runtime)
{
    return threads_find_heartbeat(self(runtime)->jvm);
}

static bool list_loaded(struct runtime *runtime, struct loaded *loaded)
{
    return loaded_read(self(runtime)->jvm, loaded);
}

static void list_ranges(const struct runtime *runtime, GArray *ranges)
{
    const struct jvm *jvm = self(runtime)->jvm;

    for (int i = 0; i < CODE_HEAP_LIMIT; i++)
        memory_range_add(ranges, jvm->code.heaps[i].low, jvm->code.heaps[i].high, MEMORY_CODE);
    threads_list_stacks(jvm, ranges);
}

const struct runtime_kind HOTSPOT = {
    .allocator_library = "libjvm.so",
    .peek = peek,
    .free = free_hotspot,
    .check = check,
    .has_started = has_started,
    .read_main_class = read_main_class,
    .read_layout = read_layout,
    .plan_probes = plan_probes,
    .survey = survey,
    .class_name = name_class,
    .superclass = superclass,
    .class_fingerprint = class_fingerprint,
    .class_owns = class_owns,
    .constructor_signature = constructor_signature,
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
    .thread_id = read_thread_id,
    .read_thread_names = read_thread_names,
    .allocated_bytes = allocated_bytes,
    .find_heartbeat = find_heartbeat,
    .list_loaded = list_loaded,
    .list_ranges = list_ranges,
};
