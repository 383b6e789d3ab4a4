/* What is read once the layout is known: classes, fields, threads, stacks, methods, lines, compiled code's
 * scopes, frames' maps and the finalizer list. */
#include "hotspot/classes.h"
#include "hotspot/code.h"
#include "hotspot/dead_locals.h"
#include "hotspot/direct_buffers.h"
#include "hotspot/finalizers.h"
#include "hotspot/methods.h"
#include "hotspot/oop_maps.h"
#include "hotspot/owners.h"
#include "hotspot/threads.h"
#include "overlay.h"

enum {
    FINALIZERS_READ = 16,
    FRAMES_READ = 32,
};

static bool symbolise_all(struct jvm *jvm, struct raw_stack raw)
{
    struct names *names = names_new();
    struct symboliser *symboliser = symboliser_new(code_reader_of(jvm), names, true);
    bool is_guess = false;
    struct stack stack = symbolise(symboliser, &raw, &is_guess);

    g_free(stack.frames);
    /* As if a thread had been caught between two calls. */
    for (size_t i = 0; i < MIN(raw.depth, FRAMES_READ); i++) {
        struct raw_frame frame = raw.frames[i];
        struct raw_stack caught = {&frame, 1, .top_is_approximate = true, .generation = &(__u64){1}};

        if (frame.facts.kind == RAW_INTERPRETED) {
            g_free(method_signature(jvm, frame.place));
            dead_locals_at(jvm, (struct position){frame.place, frame.facts.detail});
        } else {
            oop_map_read(jvm, frame.place, &(struct oop_map){0});
        }
        frame.place += frame.facts.kind == RAW_COMPILED;
        g_free(symbolise(symboliser, &caught, &is_guess).frames);
    }
    symboliser_free(symboliser);
    names_free(names);
    return stack.depth && stack.end == STACK_COMPLETE;
}

static bool read_thread(struct jvm *jvm, struct heap *heap, uint64_t thread)
{
    static struct finalizer_look look;
    struct finalizer_layout layout = finalizer_layout_read(jvm);

    if (!thread)
        return false;
    thread_stack_take(jvm, thread, &look.stack);
    finalizer_find_running(jvm, &layout, heap, false, &look);
    return symbolise_all(jvm, look.stack.raw);
}

static bool read_finalizers(struct jvm *jvm, struct heap *heap)
{
    struct finalizer_layout layout = finalizer_layout_read(jvm);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct finalizer));

    finalizer_queue_length(jvm, &layout, heap);
    finalizers_walk(jvm, &layout, heap, 0, FINALIZERS_READ, found);
    for (guint i = 0; i < found->len; i++) {
        struct finalizer *finalizer = &g_array_index(found, struct finalizer, i);

        finalizer->queued_klass = heap_klass(heap, finalizer->referent);
        g_free(class_name(jvm, finalizer->queued_klass));
    }
    owners_find_open(jvm, heap, found);
    return found->len;
}

bool overlay_read(struct jvm *jvm)
{
    struct heap *heap = heap_new(jvm);
    bool is_read = read_finalizers(jvm, heap);

    is_read &= read_thread(jvm, heap, thread_find(jvm, heap, "java.lang.ref.Finalizer$FinalizerThread"));
    is_read &= read_thread(jvm, heap, thread_find_named(jvm, heap, "main"));
    direct_buffers_read(jvm, heap, &(struct direct_buffers){0});
    heap_free(heap);
    return is_read;
}
