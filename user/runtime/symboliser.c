#include "runtime/symboliser.h"

#include "target/native_names.h"

enum {
    CACHE_LIMIT = 1 << 16, /* then it starts again, which also drops what freed code left in it */
};

/* The visible frames of one raw frame. Its fingerprint is part of the key, so reused addresses do not match.
 */
struct expansion {
    struct raw_frame raw;
    bool is_guess;
    bool misplaces_allocations, shows_outermost;
    bool enters_virtual_thread; /* the frames beyond are its carrier's */
    size_t count;
    const struct frame *frames[];
};

struct symboliser {
    struct code_reader code;
    struct names *names;
    struct native_names *natives; /* NULL if only Java's own frames are wanted */
    GHashTable *cache;            /* of struct expansion */
    uint64_t unknown_frames;
};

static guint hash_raw_frame(gconstpointer key)
{
    const struct raw_frame *raw = key;

    return mix(raw->place, raw->facts.bits);
}

static gboolean raw_frames_equal(gconstpointer left, gconstpointer right)
{
    const struct raw_frame *a = left, *b = right;

    return a->place == b->place && a->facts.bits == b->facts.bits;
}

struct symboliser *symboliser_new(struct code_reader code, struct names *names, bool full_frames)
{
    struct symboliser *symboliser = g_new0(struct symboliser, 1);

    symboliser->code = code;
    symboliser->names = names;
    symboliser->natives = full_frames ? native_names_new(code.process, names) : NULL;
    symboliser->cache = g_hash_table_new_full(hash_raw_frame, raw_frames_equal, g_free, NULL);
    return symboliser;
}

void symboliser_free(struct symboliser *symboliser)
{
    if (!symboliser)
        return;
    g_hash_table_unref(symboliser->cache);
    native_names_free(symboliser->natives);
    g_free(symboliser);
}

uint64_t symboliser_unknown_frames(const struct symboliser *symboliser)
{
    return symboliser->unknown_frames;
}

static struct expansion *new_expansion(const struct raw_frame *raw, size_t room)
{
    struct expansion *expansion = g_malloc0(sizeof(*expansion) + room * sizeof(void *));

    expansion->raw = *raw;
    return expansion;
}

static struct expansion *expand_foreign(struct symboliser *symboliser, const struct raw_frame *raw)
{
    struct expansion *expansion = new_expansion(raw, 1);

    /* A return address may lie just past the end of its function. */
    if (symboliser->natives)
        expansion->frames[0] =
            raw->facts.kind == RAW_STUB
                ? symboliser->code.name_stub(symboliser->code.jvm, symboliser->names, raw->place)
                : native_names_frame(symboliser->natives, raw->place - 1);
    expansion->count = expansion->frames[0] != NULL;
    return expansion;
}

static struct expansion *expand_java(struct symboliser *symboliser, const struct raw_stack *stack,
                                     const struct raw_frame *raw, bool may_guess)
{
    struct inlining inlining = {0};
    struct expansion *expansion;

    if (!symboliser->code.name_java(symboliser->code.jvm, symboliser->names, stack, raw, may_guess,
                                    &inlining))
        return NULL;
    expansion = new_expansion(raw, inlining.count);
    expansion->is_guess = inlining.is_guess;
    expansion->misplaces_allocations = inlining.misplaces_allocations;
    for (size_t i = 0; i < inlining.count; i++) {
        const struct frame *frame = inlining.frames[i];

        if (g_str_equal(frame->method, "enterSpecial") &&
            g_str_equal(frame->class_name, "jdk.internal.vm.Continuation"))
            expansion->enters_virtual_thread = true;
        else if (frame->kind == FRAME_JAVA || symboliser->natives)
            expansion->frames[expansion->count++] = frame;
        expansion->shows_outermost = expansion->count && expansion->frames[expansion->count - 1] == frame;
    }
    return expansion;
}

/* Of all that was inlined, only the method that was compiled is sure to be running. */
static const struct frame *uninlined_frame(struct symboliser *symboliser, const struct expansion *expansion)
{
    const struct frame *outermost = expansion->frames[expansion->count - 1];

    return names_frame(symboliser->names, (struct frame){outermost->class_name, outermost->method,
                                                         outermost->file, LINE_UNKNOWN, outermost->kind});
}

static bool is_java(const struct raw_frame *raw)
{
    return raw->facts.kind == RAW_INTERPRETED || raw->facts.kind == RAW_COMPILED;
}

/* NULL if the code is gone. */
static const struct expansion *expand(struct symboliser *symboliser, const struct raw_stack *stack,
                                      const struct raw_frame *raw, bool may_guess)
{
    struct expansion *expansion = g_hash_table_lookup(symboliser->cache, raw);

    if (!expansion) {
        expansion =
            is_java(raw) ? expand_java(symboliser, stack, raw, may_guess) : expand_foreign(symboliser, raw);
        if (expansion)
            g_hash_table_add(symboliser->cache, expansion);
    }
    return expansion && (may_guess || !expansion->is_guess) ? expansion : NULL;
}

struct stack symbolise(struct symboliser *symboliser, const struct raw_stack *raw, bool *top_is_guess)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(const struct frame *));
    const struct frame *unknown = names_unknown_frame(symboliser->names);
    enum walk_end end = raw->end;
    bool may_guess = raw->top_is_approximate, allocates = raw->top_allocates;
    guint depth;

    if (g_hash_table_size(symboliser->cache) > CACHE_LIMIT)
        g_hash_table_remove_all(symboliser->cache);
    for (size_t i = 0; i < raw->depth && frames->len <= STACK_DEPTH_LIMIT; i++) {
        const struct expansion *expansion = expand(symboliser, raw, &raw->frames[i], may_guess);
        bool is_uncertain = allocates && expansion && expansion->misplaces_allocations;

        may_guess &= !is_java(&raw->frames[i]);
        allocates &= !is_java(&raw->frames[i]);
        if (!expansion) {
            g_array_append_val(frames, unknown);
            symboliser->unknown_frames += raw->generation != NULL;
            continue;
        }
        if (!is_uncertain)
            g_array_append_vals(frames, expansion->frames, expansion->count);
        else if (expansion->shows_outermost)
            g_array_append_vals(frames, &(const struct frame *){uninlined_frame(symboliser, expansion)}, 1);
        if (top_is_guess && (expansion->is_guess || is_uncertain))
            *top_is_guess = true;
        if (expansion->enters_virtual_thread) {
            end = WALK_COMPLETE;
            break;
        }
    }
    depth = frames->len;
    return (struct stack){
        .frames = (const struct frame **)g_array_free(frames, FALSE),
        .depth = MIN(depth, STACK_DEPTH_LIMIT),
        .end = depth > STACK_DEPTH_LIMIT || end == WALK_UNFINISHED ? STACK_TOO_DEEP
               : end == WALK_COMPLETE                              ? STACK_COMPLETE
                                                                   : STACK_BROKEN,
    };
}
