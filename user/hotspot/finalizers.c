#include "hotspot/finalizers.h"

#include "hotspot/classes.h"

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

uint64_t finalizer_running_referent(const struct finalizer_layout *layout, struct heap *heap,
                                    uint64_t address)
{
    if (heap_klass(heap, address) != layout->klass || heap_field(heap, address, layout->next) != address)
        return 0;
    return heap_field(heap, address, layout->referent);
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
