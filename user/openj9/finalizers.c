#include "openj9/finalizers.h"

#include "openj9/stacks.h"

enum {
    MOST_OBJECTS = 1 << 26,
    MOST_LISTS = 1 << 20,
    OUTERMOST_WORDS = 16, /* its local reference to the object lies in the frame at its stack's base */
    CHECK_INTERVAL = 1 << 14,
    COUNT_ATTEMPTS = 400,
    COUNT_INTERVAL_US = 500,
};

struct chain {
    uint64_t first, last; /* the second is 0 if it ends by itself */
};

static uint64_t queues_of(const struct j9 *jvm)
{
    return jvm_word(jvm, jvm->layout.gc.extensions + jvm->at.gc_queues);
}

/* A collection empties the queue and fills it again, so a count from inside one may be short. */
uint64_t j9_queue_length(const struct j9 *jvm)
{
    uint64_t longest = 0;

    for (int i = 0; i < COUNT_ATTEMPTS; i++) {
        struct heap_activity before = j9_heap_activity(jvm), after;
        uint64_t length = jvm_word(jvm, queues_of(jvm) + jvm->at.queue_of_jdk_length) +
                          jvm_word(jvm, queues_of(jvm) + jvm->at.queue_of_others_length);

        after = j9_heap_activity(jvm);
        if (after.has_ended ||
            (!before.in_pause && !after.in_pause && before.collections == after.collections))
            return length;
        longest = MAX(longest, length);
        g_usleep(COUNT_INTERVAL_US);
    }
    return longest;
}

/* A collection may tie what we have copied into a loop, so a long walk looks out for one. The object may be
 * newer than our copy of its block. */
static bool follow_chain(const struct j9 *heap, struct chain chain, bool is_queued, GArray *found)
{
    uint32_t collections = 0;
    guint steps = 0;

    for (uint64_t object = chain.first, klass = 0, link = 0; object; steps++) {
        if (j9_class_of(heap, object) != klass || !link) {
            klass = j9_class_of(heap, object);
            link = jvm_word(heap, klass + heap->at.class_finalize_link);
        }
        if (!link) {
            copies_forget(heap->copies);
            klass = j9_class_of(heap, object);
            link = jvm_word(heap, klass + heap->at.class_finalize_link);
        }
        if (steps % CHECK_INTERVAL == CHECK_INTERVAL - 1) {
            uint32_t latest = j9_heap_activity(heap).collections;

            if (steps >= CHECK_INTERVAL && latest != collections)
                return false;
            collections = latest;
        }
        if (!link || link > UINT32_MAX || found->len >= MOST_OBJECTS)
            return false;
        g_array_append_vals(found, &(struct finalizer){object, object, is_queued ? klass : 0, false}, 1);
        object = object == chain.last ? 0 : j9_field(heap, object, link);
    }
    return true;
}

bool j9_list_queued(const struct j9 *heap, GArray *found)
{
    uint64_t queues = queues_of(heap);

    return follow_chain(heap, (struct chain){jvm_word(heap, queues + heap->at.queue_of_others), 0}, true,
                        found) &&
           follow_chain(heap, (struct chain){jvm_word(heap, queues + heap->at.queue_of_jdk), 0}, true, found);
}

static void add_buffers(const struct j9 *heap, GArray *chains)
{
    const struct reader_offsets *at = &heap->at;
    g_autoptr(GArray) threads = j9_list_threads(heap);

    for (guint i = 0; at->unfinalized_buffer_last && i < threads->len; i++) {
        uint64_t environment =
            jvm_word(heap, g_array_index(threads, uint64_t, i) + heap->layout.at.thread_environment);
        uint64_t buffer = jvm_word(heap, environment + at->environment_delegate + at->delegate_buffers +
                                             at->buffers_unfinalized);
        struct chain chain = {jvm_word(heap, buffer + at->unfinalized_buffer_first),
                              jvm_word(heap, buffer + at->unfinalized_buffer_last)};

        if (chain.first && chain.last)
            g_array_append_val(chains, chain);
    }
}

/* The lists' heads come first, so that a buffer that is emptied into one meanwhile is not counted twice. All
 * heads are older than the copies of the objects. */
bool j9_list_registered(const struct j9 *heap, GArray *found)
{
    g_autoptr(GArray) chains = g_array_new(false, false, sizeof(struct chain));
    uint64_t list = jvm_word(heap, heap->layout.gc.extensions + heap->at.gc_unfinalized_lists);

    for (; list; list = jvm_word(heap, list + heap->at.unfinalized_next_list)) {
        if (chains->len == MOST_LISTS)
            return false;
        g_array_append_vals(chains, &(struct chain){jvm_word(heap, list + heap->at.unfinalized_first), 0}, 1);
    }
    add_buffers(heap, chains);
    copies_forget(heap->copies);
    for (guint i = 0; i < chains->len; i++) {
        if (!follow_chain(heap, g_array_index(chains, struct chain, i), false, found))
            return false;
    }
    return true;
}

bool j9_is_finalizer(const struct j9 *jvm, uint64_t thread)
{
    return jvm_word(jvm, thread + jvm->at.thread_private_flags) & THREAD_FINALIZES;
}

/* The newest, as one that takes too long may have been abandoned. */
uint64_t j9_find_finalizer(const struct j9 *jvm)
{
    g_autoptr(GArray) threads = j9_list_threads(jvm);

    for (guint i = threads->len; i--;) {
        if (j9_is_finalizer(jvm, g_array_index(threads, uint64_t, i)))
            return g_array_index(threads, uint64_t, i);
    }
    return 0;
}

static uint64_t find_object(const struct j9 *heap, const GArray *words)
{
    for (guint i = words->len; i-- > 0 && words->len - i <= OUTERMOST_WORDS;) {
        uint64_t word = g_array_index(words, uint64_t, i), klass = j9_class_of(heap, word);

        if (klass && jvm_word(heap, klass + heap->layout.at.class_depth_and_flags) & CLASS_NEEDS_FINALIZING)
            return word;
    }
    return 0;
}

void j9_look_at_finalizer(const struct j9 *jvm, const struct j9 *heap, uint64_t thread,
                          struct finalizer_look *look)
{
    struct stack_reader *reader = stack_reader_new(jvm);
    const struct stack_copy *copy = stack_copy_thread(reader, thread, true);
    struct thread_stack *stack = &look->stack;

    stack_copy_walk(reader);
    stack->is_running = copy->is_running;
    stack->raw = (struct raw_stack){stack->frames, MIN(copy->frames->len, RAW_FRAME_LIMIT),
                                    copy->frames->len > RAW_FRAME_LIMIT ? WALK_UNFINISHED : copy->end,
                                    .top_is_approximate = copy->is_running};
    for (guint i = 0; i < stack->raw.depth; i++)
        stack->frames[i] = g_array_index(copy->frames, struct stack_frame, i).raw;
    copies_forget(heap->copies);
    look->token = look->object = find_object(heap, copy->words);
    stack_reader_free(reader);
}
