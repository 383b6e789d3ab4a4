#include "trace/namer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "hotspot/classes.h"
#include "hotspot/owners.h"
#include "hotspot/symboliser.h"
#include "trace/handles.h"

enum {
    SUPERCLASS_LIMIT = 256
};

struct namer {
    const struct jvm *jvm;
    const struct probes *probes;
    struct names *names;
    const struct class_filter *chosen_classes;
    GThread *thread;
    int stop_fd;
    GMutex lock; /* of the rest */
    struct ring_buffer *ring;
    struct symboliser *symboliser;
    GArray *named;
};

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
static guint skip_constructor_chain(const struct jvm *jvm, uint64_t klass, const struct stack *stack,
                                    guint index)
{
    g_autoptr(GPtrArray) lineage = g_ptr_array_new_with_free_func(g_free);

    for (; klass && lineage->len < SUPERCLASS_LIMIT; klass = jvm_word(jvm, klass + jvm->code.klass_super))
        g_ptr_array_add(lineage, class_name(jvm, klass));
    for (guint i = lineage->len; i-- > 0;) {
        while (is_constructor_of(stack, index, lineage->pdata[i]))
            index++;
    }
    return index;
}

static guint count_frames_above_new(const struct namer *namer, const struct stack_record *record,
                                    const struct origin *origin)
{
    guint count = count_foreign_frames(&origin->stack);

    if (record->source == RAW_FINALIZABLE)
        return skip_constructor_chain(namer->jvm, record->klass, &origin->stack, count);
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

static bool passes_through(const struct stack *stack, const char *class)
{
    guint i = 0;

    while (i < stack->depth && !is_constructor_of(stack, i, class))
        i++;
    return i < stack->depth;
}

static void name_handle(const struct stack_record *record, struct origin *origin)
{
    static const struct {
        const char *class;
        enum resource resource;
    } kinds[] = {
        [HANDLE_MEMORY] = {"<native memory>", RESOURCE_MEMORY},
        [HANDLE_INFLATER] = {"java.util.zip.Inflater", RESOURCE_ZLIB},
        [HANDLE_DEFLATER] = {"java.util.zip.Deflater", RESOURCE_ZLIB},
        [HANDLE_FILE] = {"<file>", RESOURCE_DESCRIPTOR},
        [HANDLE_SOCKET] = {"<socket>", RESOURCE_DESCRIPTOR},
    };
    bool is_buffer = record->klass == HANDLE_MEMORY && passes_through(&origin->stack, DIRECT_BUFFER_CLASS);

    origin->class_name = is_buffer ? DIRECT_BUFFER_CLASS : kinds[record->klass].class;
    origin->resource = kinds[record->klass].resource;
}

static enum resource owned_resource(const struct jvm *jvm, const struct stack_record *record)
{
    struct owner owner =
        record->source == RAW_FINALIZABLE ? owner_of_class(jvm, record->klass) : (struct owner){0};

    return owner.is_owner ? resource_of(owner.space) : RESOURCE_NONE;
}

static int name_stack(void *context, void *data, size_t size G_GNUC_UNUSED)
{
    static const enum source source_of[] = {[RAW_FINALIZABLE] = SOURCE_FINALIZABLE,
                                            [RAW_SAMPLED] = SOURCE_SAMPLED,
                                            [RAW_USDT] = SOURCE_USDT,
                                            [RAW_HANDLE] = SOURCE_NATIVE};
    struct namer *namer = context;
    const struct stack_record *record = data;
    struct raw_stack raw = {
        .frames = record->frames,
        .depth = record->depth,
        .end = record->end,
        .top_is_approximate = record->source == RAW_USDT,
        .generation = &namer->probes->state->class_generation,
        .walked_in = record->class_generation,
    };
    struct named_stack named = {
        .stack_id = record->stack_id, .klass = record->klass, .origin.source = source_of[record->source]};
    g_autofree char *name = class_name(namer->jvm, record->klass);

    if (klass_fingerprint(namer->jvm, record->klass) != record->klass_fingerprint)
        g_clear_pointer(&name, g_free);
    named.is_passed_over =
        record->source == RAW_USDT && name && !class_filter_passes(namer->chosen_classes, name);
    if (named.is_passed_over) {
        pass_over(namer, record);
    } else {
        named.origin.class_name = names_string(namer->names, name);
        named.origin.stack = symbolise(namer->symboliser, &raw, &named.top_is_guess);
        named.origin.own_constructors = count_frames_above_new(namer, record, &named.origin);
        named.origin.resource = owned_resource(namer->jvm, record);
    }
    if (record->source == RAW_HANDLE)
        name_handle(record, &named.origin);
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

struct namer *namer_new(const struct jvm *jvm, const struct probes *probes, struct names *names,
                        const struct tracer_options *options, GError **error)
{
    struct namer *namer = g_new(struct namer, 1);

    *namer = (struct namer){jvm,
                            probes,
                            names,
                            options->chosen_classes,
                            .symboliser = symboliser_new(jvm, names, options->full_frames),
                            .named = new_list()};
    g_mutex_init(&namer->lock);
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
    if (must_be_whole)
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
