/* The objects on Java stacks, where JNI's local references lie too. Any word that leads to an object's header
 * is taken for a reference, and belongs to the frame that it lies in. No thread is stopped, so a walk may
 * fail: then the method is unknown. */
#include "openj9/survey/parts.h"

struct local {
    uint64_t slot, object;
    bool is_link; /* of a chain, such as a list's node */
};

/* An object that compiled code keeps on the stack has compressed references. */
static void find_in_word(struct live_heap *live, struct marker *marker, struct local local, GArray *found)
{
    const uint64_t readings[] = {local.object, widen_reference(live->jvm, local.object),
                                 widen_reference(live->jvm, local.object >> 32)};

    for (size_t i = 0; i < (is_compressed(live->jvm) ? G_N_ELEMENTS(readings) : 1); i++) {
        const struct klass *klass =
            marker_has_marked(marker, readings[i]) ? NULL : j9_live_identify(live, readings[i]);

        if (klass)
            g_array_append_vals(found, &(struct local){local.slot, readings[i], klass->may_chain}, 1);
    }
}

/* The method that has the frame, whatever was inlined into it. NULL for a hidden one. */
static const struct frame *name_frame(struct live_heap *live, const struct raw_frame *raw)
{
    struct stack stack =
        symbolise(live->symboliser,
                  &(struct raw_stack){raw, 1, .end = WALK_COMPLETE, .top_is_approximate = true}, NULL);
    const struct frame *frame = stack.depth ? stack.frames[stack.depth - 1] : NULL;

    g_free(stack.frames);
    return frame && frame->kind == FRAME_JAVA ? frame : NULL;
}

/* From the outermost frame, which holds an object longest. Registers count as words of the innermost. */
static void offer_copy(struct live_heap *live, struct marker *marker, const struct stack_copy *copy,
                       uint64_t thread_object)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct local));
    guint owner, named = G_MAXUINT;
    struct root root;

    blocks_renew(&live->blocks);
    for (int i = 0; i < SAMPLED_REGISTERS; i++)
        find_in_word(live, marker, (struct local){.object = copy->registers[i]}, found);
    for (uint64_t i = (copy->top - copy->low) / WORD; i < copy->words->len; i++)
        find_in_word(live, marker,
                     (struct local){copy->low + i * WORD, .object = g_array_index(copy->words, uint64_t, i)},
                     found);
    if (!found->len)
        return;
    stack_copy_walk(live->stacks);
    if (!j9_thread_root(live, ROOT_LOCAL, thread_object, &root))
        return;
    owner = copy->frames->len;
    for (guint i = found->len; i--;) {
        const struct local *local = &g_array_index(found, struct local, i);

        while (owner && local->slot < g_array_index(copy->frames, struct stack_frame, owner - 1).end)
            owner--;
        if (owner != named)
            root.frame = NULL;
        for (guint outer = owner; owner != named && !root.frame && outer < copy->frames->len; outer++)
            root.frame = name_frame(live, &g_array_index(copy->frames, struct stack_frame, outer).raw);
        named = owner;
        if (local->is_link && live->defers_links)
            g_array_append_vals(live->links, &(struct deferred_root){root, local->object}, 1);
        else
            marker_offer(marker, &root, local->object);
    }
}

/* While a virtual thread is mounted, its continuation has the carrier's stack. */
void j9_locals_offer(struct live_heap *live, struct marker *marker, uint64_t thread)
{
    const struct j9 *heap = &live->heap;
    uint64_t continuation =
        heap->at.thread_continuation ? jvm_word(heap, thread + heap->at.thread_continuation) : 0;
    const struct stack_copy *copy = stack_copy_thread(live->stacks, thread, live->samples_left > 0);

    live->samples_left -= copy->is_running;
    offer_copy(live, marker, copy, jvm_word(heap, thread + heap->layout.at.thread_object));
    if (continuation)
        offer_copy(live, marker, stack_copy_continuation(live->stacks, continuation),
                   j9_carrier_object(heap, thread));
}

void j9_locals_offer_virtual(struct feeder *feeder, struct marker *marker, uint64_t thread_object)
{
    struct live_heap *live = live_heap_of(feeder);
    const struct native_fields *fields = &live->jvm->fields;
    uint64_t object =
        fields->virtual_continuation ? j9_live_load(live, thread_object + fields->virtual_continuation) : 0;
    uint64_t continuation =
        object ? blocks_uint(&live->blocks, object + fields->continuation_pointer, WORD) : 0;

    if (continuation && fields->continuation_pointer)
        offer_copy(live, marker, stack_copy_continuation(live->stacks, continuation), thread_object);
}
