#include "trace/namer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "ledger/signs.h"
#include "target/mappings.h"
#include "trace/handle_stacks.h"
#include "trace/handles.h"

enum {
    SUPERCLASS_LIMIT = 256,
    CLASS_LIMIT = 4096, /* then they are read again */
};

/* What every stack of one class needs, and takes dozens of reads. */
struct known_class {
    uint32_t fingerprint;
    const char *name;
    GPtrArray *lineage; /* the names from its own up to Object's */
    enum resource owned;
};

struct namer {
    const struct runtime *runtime;
    const struct probes *probes;
    struct names *names;
    const struct class_filter *chosen_classes;
    GThread *thread;
    int stop_fd;
    GMutex lock; /* of the rest */
    struct ring_buffer *ring;
    struct symboliser *symboliser;
    GHashTable *classes;       /* by Klass */
    uint64_t class_generation; /* of them all */
    GHashTable *mallocs;       /* their sites' names, by the caller's address */
    GArray *named;
};

static void free_class(gpointer data)
{
    struct known_class *class = data;

    g_ptr_array_unref(class->lineage);
    g_free(class);
}

static const char *read_class_name(const struct namer *namer, uint64_t klass)
{
    g_autofree char *name = namer->runtime->kind->class_name(namer->runtime, klass);

    return names_string(namer->names, name);
}

/* It has no name if it is gone. */
static struct known_class *read_class(const struct namer *namer, const struct stack_record *record)
{
    const struct runtime *runtime = namer->runtime;
    struct known_class *class = g_new(struct known_class, 1);
    enum handle_space space;
    bool is_owner = runtime->kind->class_owns && runtime->kind->class_owns(runtime, record->klass, &space);

    *class = (struct known_class){record->klass_fingerprint, .lineage = g_ptr_array_new(),
                                  .owned = is_owner ? resource_of(space) : RESOURCE_NONE};
    for (uint64_t klass = record->klass; klass && class->lineage->len < SUPERCLASS_LIMIT;
         klass = runtime->kind->superclass(runtime, klass))
        g_ptr_array_add(class->lineage, (gpointer)read_class_name(namer, klass));
    if (class->lineage->len &&
        runtime->kind->class_fingerprint(runtime, record->klass) == record->klass_fingerprint)
        class->name = class->lineage->pdata[0];
    return class;
}

static const struct known_class *class_of(struct namer *namer, const struct stack_record *record)
{
    gpointer klass = GSIZE_TO_POINTER(record->klass);
    struct known_class *class;

    if (namer->class_generation != record->class_generation ||
        g_hash_table_size(namer->classes) > CLASS_LIMIT)
        g_hash_table_remove_all(namer->classes);
    namer->class_generation = record->class_generation;
    class = g_hash_table_lookup(namer->classes, klass);
    if (!class || class->fingerprint != record->klass_fingerprint) {
        class = read_class(namer, record);
        g_hash_table_insert(namer->classes, klass, class);
    }
    return class;
}

static bool is_constructor_of(const struct stack *stack, guint index, const char *class)
{
    return index < stack->depth && g_str_equal(stack->frames[index]->method, "<init>") &&
           g_strcmp0(stack->frames[index]->class_name, class) == 0;
}

static guint count_foreign_frames(const struct stack *stack)
{
    guint count = 0;

    while (count < stack->depth &&
           (stack->frames[count]->kind == FRAME_NATIVE || stack->frames[count]->kind == FRAME_STUB))
        count++;
    return count;
}

/* Constructors run from the class up to Object, so the stack shows them from Object down. */
static guint skip_constructor_chain(const GPtrArray *lineage, const struct stack *stack, guint index)
{
    for (guint i = lineage->len; i-- > 0;) {
        while (is_constructor_of(stack, index, lineage->pdata[i]))
            index++;
    }
    return index;
}

static guint count_frames_above_new(const struct namer *namer, const struct stack_record *record,
                                    const struct known_class *class, const struct origin *origin)
{
    guint count = count_foreign_frames(&origin->stack);

    if (record->source == RAW_FINALIZABLE)
        return skip_constructor_chain(class->lineage, &origin->stack, count);
    if (record->source == RAW_USDT && !namer->probes->settings->traces_allocations)
        return count + is_constructor_of(&origin->stack, count, origin->class_name);
    return count;
}

static void pass_over(const struct namer *namer, const struct stack_record *record)
{
    struct class_key key = {record->klass, record->klass_fingerprint};
    bool passed_over = true;

    bpf_map_update_elem(namer->probes->passed_over_fd, &key, &passed_over, BPF_ANY);
}

static struct origin bare_origin(enum raw_source source, enum handle_kind kind)
{
    static const enum source source_of[] = {
        [RAW_FINALIZABLE] = SOURCE_FINALIZABLE, [RAW_SAMPLED] = SOURCE_SAMPLED, [RAW_USDT] = SOURCE_USDT};

    _Static_assert(RAW_HANDLE + HANDLE_KINDS == SHARED_STACK_IDS, "each kind has a shared id");
    if (source != RAW_HANDLE)
        return (struct origin){.source = source_of[source]};
    return (struct origin){handle_row(kind)->class_name, SOURCE_NATIVE,
                           .resource = handle_row(kind)->resource};
}

/* Foreign functions call it from the JVM's generated code. */
static const char *name_malloc(struct namer *namer, uint64_t caller)
{
    const char *name = g_hash_table_lookup(namer->mallocs, GSIZE_TO_POINTER(caller));
    g_autoptr(GArray) mappings = name ? NULL : mappings_find_code_at(namer->runtime->process, caller);
    g_autofree char *file =
        mappings && mappings->len ? g_path_get_basename(((struct mapping *)mappings->data)->path) : NULL;
    g_autofree char *text = file ? g_strdup_printf("<malloc in %s>", file) : NULL;

    if (g_hash_table_size(namer->mallocs) > CLASS_LIMIT)
        g_hash_table_remove_all(namer->mallocs);
    name = name ?: names_string(namer->names, text) ?: handle_row(HANDLE_MALLOC)->class_name;
    g_hash_table_insert(namer->mallocs, GSIZE_TO_POINTER(caller), (gpointer)name);
    return name;
}

static void name_handle(struct namer *namer, const struct stack_record *record, struct named_stack *named)
{
    const struct stack *stack = &named->origin.stack;
    bool is_for_unsafe = record->klass == HANDLE_MALLOC && stack_asks_unsafe(stack);

    named->is_passed_over = stack_is_no_site(record->klass, stack) ||
                            (is_for_unsafe && probes_has_crew(namer->probes, acquisitions_of(SPACE_MEMORY)));
    if (record->klass == HANDLE_RELEASER)
        named->releaser = stack_cleans_up(stack) ? RELEASER_CLEANER : RELEASER_PROGRAM;
    else if (record->klass == HANDLE_MALLOC)
        named->origin.class_name = is_for_unsafe ? UNSAFE_MALLOC_CLASS : name_malloc(namer, record->caller);
    else if (record->klass == HANDLE_MEMORY && stack_makes_direct_buffer(stack))
        named->origin.class_name = DIRECT_BUFFER_CLASS;
}

struct origin namer_origin_without_record(uint32_t shared_id)
{
    enum raw_source source = MIN(shared_id, RAW_HANDLE);
    struct origin origin = bare_origin(source, shared_id - source);

    origin.stack.end = STACK_BROKEN;
    return origin;
}

static int name_stack(void *context, void *data, size_t size G_GNUC_UNUSED)
{
    struct namer *namer = context;
    const struct stack_record *record = data;
    struct raw_stack raw = {
        .frames = record->frames,
        .depth = record->depth,
        .end = record->end,
        .top_is_approximate = record->source == RAW_USDT,
        .top_allocates = record->source == RAW_USDT || record->source == RAW_SAMPLED,
        .generation = &namer->probes->state->class_generation,
        .walked_in = record->class_generation,
    };
    struct named_stack named = {.stack_id = record->stack_id,
                                .klass = record->klass,
                                .origin = bare_origin(record->source, record->klass)};
    static const struct known_class no_class;
    const struct known_class *class = record->source == RAW_HANDLE ? &no_class : class_of(namer, record);

    named.is_passed_over =
        record->source == RAW_USDT && class->name && !class_filter_passes(namer->chosen_classes, class->name);
    if (named.is_passed_over) {
        pass_over(namer, record);
    } else {
        named.origin.class_name = class->name ?: named.origin.class_name;
        named.origin.stack = symbolise(namer->symboliser, &raw, &named.top_is_guess);
        named.origin.own_constructors = count_frames_above_new(namer, record, class, &named.origin);
    }
    if (record->source == RAW_FINALIZABLE)
        named.origin.resource = class->owned;
    if (record->source == RAW_HANDLE)
        name_handle(namer, record, &named);
    g_array_append_val(namer->named, named);
    return 0;
}

static void clear_named(gpointer named)
{
    g_free(((struct named_stack *)named)->origin.stack.frames);
}

static GArray *new_list(void)
{
    GArray *named = g_array_new(FALSE, FALSE, sizeof(struct named_stack));

    g_array_set_clear_func(named, clear_named);
    return named;
}

/* Neither the list nor one call grows without bound: each id is sent once until the tracer's thread frees it.
 */
static gpointer name_stacks(gpointer context)
{
    struct namer *namer = context;
    struct pollfd sources[] = {
        {.fd = namer->stop_fd, .events = POLLIN},
        {.fd = ring_buffer__epoll_fd(namer->ring), .events = POLLIN},
    };

    /* It races the JVM's collector threads, on a machine that may be overloaded. Without CAP_SYS_NICE this
     * fails. */
    setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);
    while (TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), -1)) > 0 && !sources[0].revents) {
        g_mutex_lock(&namer->lock);
        ring_buffer__consume(namer->ring);
        g_mutex_unlock(&namer->lock);
    }
    return NULL;
}

struct namer *namer_new(const struct runtime *runtime, const struct probes *probes, struct names *names,
                        const struct tracer_options *options, GError **error)
{
    struct namer *namer = g_new(struct namer, 1);

    *namer = (struct namer){runtime,
                            probes,
                            names,
                            options->chosen_classes,
                            .symboliser = symboliser_new(runtime->code, names, options->full_frames),
                            .classes = g_hash_table_new_full(hash_number, NULL, NULL, free_class),
                            .mallocs = g_hash_table_new(hash_number, NULL),
                            .named = new_list(),
                            .stop_fd = -1};
    g_mutex_init(&namer->lock);
    if (!probes_are_loaded(probes))
        return namer;
    namer->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (namer->stop_fd >= 0)
        namer->ring = ring_buffer__new(probes->stack_ring_fd, name_stack, namer, NULL);
    if (namer->ring) {
        namer->thread = g_thread_new("namer", name_stacks, namer);
        return namer;
    }
    fail(error, "cannot open the ring buffer of stacks (%s). Check the limits on memory and open files.",
         g_strerror(errno));
    namer_free(namer);
    return NULL;
}

void namer_free(struct namer *namer)
{
    if (!namer)
        return;
    if (namer->thread) {
        eventfd_write(namer->stop_fd, 1);
        g_thread_join(namer->thread);
    }
    if (namer->stop_fd >= 0)
        close(namer->stop_fd);
    ring_buffer__free(namer->ring);
    symboliser_free(namer->symboliser);
    g_hash_table_unref(namer->classes);
    g_hash_table_unref(namer->mallocs);
    g_array_unref(namer->named);
    g_mutex_clear(&namer->lock);
    g_free(namer);
}

GArray *namer_collect(struct namer *namer, bool must_be_whole)
{
    GArray *named;

    if (must_be_whole)
        g_mutex_lock(&namer->lock);
    else if (!g_mutex_trylock(&namer->lock))
        return new_list();
    if (must_be_whole && namer->ring)
        ring_buffer__consume(namer->ring);
    named = namer->named;
    namer->named = new_list();
    g_mutex_unlock(&namer->lock);
    return named;
}

uint64_t namer_unknown_frames(struct namer *namer)
{
    uint64_t count;

    g_mutex_lock(&namer->lock);
    count = symboliser_unknown_frames(namer->symboliser);
    g_mutex_unlock(&namer->lock);
    return count;
}
