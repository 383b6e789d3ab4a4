#include "hotspot/finalizers.h"

#include "hotspot/classes.h"

/* Finalizer.runFinalizer is within a few frames of the stack's base. */
enum {
    OUTERMOST_BYTES = 8192
};

struct finalizer_layout finalizer_layout_read(struct jvm *jvm)
{
    uint64_t klass = class_find_core(jvm, "java/lang/ref/Finalizer");
    uint64_t reference = class_find_core(jvm, "java/lang/ref/Reference");

    return (struct finalizer_layout){
        .klass = klass,
        .unfinalized = class_require_field(jvm, klass, "unfinalized"),
        .next = class_require_field(jvm, klass, "next"),
        .referent = class_require_field(jvm, reference, "referent"),
        .queue_next = class_require_field(jvm, reference, "next"),
    };
}

/* The Finalizer behind `address`, or the head for 0. One that was unlinked points at itself. */
static uint64_t successor(const struct jvm *jvm, const struct finalizer_layout *layout, struct heap *heap,
                          uint64_t address)
{
    if (address)
        return heap_field(heap, address, layout->next);
    return heap_field(
        heap, heap_root(heap, layout->klass + jvm->metadata.klass_mirror, jvm->metadata.mirror_is_handle),
        layout->unfinalized);
}

enum list_walk finalizers_walk(const struct jvm *jvm, const struct finalizer_layout *layout,
                               struct heap *heap, uint64_t after, guint limit, GArray *found)
{
    /* Each may be stepped onto, and back from. */
    for (guint steps = 0; steps < 2 * limit && found->len < limit; steps++) {
        uint64_t last = found->len ? g_array_index(found, struct finalizer, found->len - 1).address : after;
        struct finalizer next = {.address = successor(jvm, layout, heap, last)};

        if (!next.address)
            return LIST_ENDED;
        if (next.address == last) {
            if (!found->len)
                return LIST_LOST;
            g_array_set_size(found, found->len - 1);
            heap_forget(heap);
            continue;
        }
        /* It may be newer than our copy of its block. */
        if (heap_klass(heap, next.address) != layout->klass ||
            !heap_field(heap, next.address, layout->referent))
            heap_forget(heap);
        if (heap_klass(heap, next.address) != layout->klass)
            return LIST_TORN;
        next.referent = heap_field(heap, next.address, layout->referent);
        if (heap_field(heap, next.address, layout->queue_next))
            next.queued_klass = heap_klass(heap, next.referent);
        g_array_append_val(found, next);
    }
    return LIST_GOES_ON;
}

/* A stale word may point at the copy that a collection left behind. */
static bool is_running(const struct finalizer_layout *layout, struct heap *heap, bool is_marking,
                       uint64_t address)
{
    return heap_klass(heap, address) == layout->klass && heap_field(heap, address, layout->next) == address &&
           heap_field(heap, address, layout->referent) &&
           (is_marking || !is_forwarded(heap_mark(heap, address)));
}

static uint64_t search_words(const struct finalizer_layout *layout, struct heap *heap, bool is_marking,
                             const uint64_t *words, size_t count)
{
    while (count--) {
        uint64_t readings[READING_LIMIT];

        for (size_t i = heap_readings(heap, words[count], readings); i-- > 0;) {
            if (is_running(layout, heap, is_marking, readings[i]))
                return readings[i];
        }
    }
    return 0;
}

/* runFinalizer keeps its `this` until finalize() returns, but only compiled code knows where. Just one
 * Finalizer is off the list and still holds its object, so every word is tried. */
void finalizer_find_running(const struct jvm *jvm, const struct finalizer_layout *layout, struct heap *heap,
                            bool is_marking, struct finalizer_look *look)
{
    const uint64_t *registers = look->stack.sample.registers;
    uint64_t words[OUTERMOST_BYTES / WORD];
    size_t bytes = MIN(look->stack.base - registers[REGISTER_SP], sizeof(words)) / WORD * WORD;
    uint64_t found = 0;

    if (jvm_read(jvm, look->stack.base - bytes, words, bytes))
        found = search_words(layout, heap, is_marking, words, bytes / WORD);
    look->token = found ?: search_words(layout, heap, is_marking, registers, SAMPLED_REGISTERS);
    look->object = heap_field(heap, look->token, layout->referent);
}

uint64_t finalizer_queue_length(const struct jvm *jvm, const struct finalizer_layout *layout,
                                struct heap *heap)
{
    uint64_t mirror =
        heap_root(heap, layout->klass + jvm->metadata.klass_mirror, jvm->metadata.mirror_is_handle);
    uint64_t queue = heap_field(heap, mirror, class_field(jvm, layout->klass, "queue"));
    uint64_t klass = heap_klass(heap, queue);
    /* On JDK 21 the queue is of a subclass. */
    uint32_t length = class_field(jvm, klass, "queueLength")
                          ?: class_field(jvm, jvm_word(jvm, klass + jvm->code.klass_super), "queueLength");

    return length ? heap_integer(heap, queue, length, WORD) : 0;
}
