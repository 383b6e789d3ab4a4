#include "hotspot/symboliser.h"

#include "hotspot/nmethods.h"

/* At this size the cache starts again, which also drops what freed code left in it. */
enum {
    CACHE_LIMIT = 1 << 16
};

/* The visible frames of one raw frame. Its fingerprint is part of the key, so reused addresses do not match.
 */
struct expansion {
    struct raw_frame raw;
    size_t count;
    const struct frame *frames[];
};

struct symboliser {
    const struct jvm *jvm;
    struct names *names;
    GHashTable *cache; /* of struct expansion */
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

struct symboliser *symboliser_new(const struct jvm *jvm, struct names *names)
{
    struct symboliser *symboliser = g_new0(struct symboliser, 1);

    symboliser->jvm = jvm;
    symboliser->names = names;
    symboliser->cache = g_hash_table_new_full(hash_raw_frame, raw_frames_equal, g_free, NULL);
    return symboliser;
}

void symboliser_free(struct symboliser *symboliser)
{
    if (!symboliser)
        return;
    g_hash_table_unref(symboliser->cache);
    g_free(symboliser);
}

uint64_t symboliser_unknown_frames(const struct symboliser *symboliser)
{
    return symboliser->unknown_frames;
}

/* Asked after the names were read, so that a change in the meantime shows too. */
static bool is_still_there(const struct jvm *jvm, const struct raw_stack *stack, const struct raw_frame *raw)
{
    if (raw->facts.kind == RAW_INTERPRETED) {
        uint64_t code = jvm_word(jvm, raw->place + jvm->code.method_const) + jvm->code.const_method_bytes;

        return describe_bytecode(jvm, raw->place, code + raw->facts.detail) == raw->facts.bits;
    }
    /* Retired code lingers after the classes inlined in it are gone. */
    return describe_pc(jvm, raw->place) == raw->facts.bits &&
           (!stack->generation || *stack->generation == stack->walked_in ||
            nmethod_is_in_use(jvm, find_blob(jvm, raw->place)));
}

static struct expansion *expand(struct symboliser *symboliser, const struct raw_stack *stack,
                                const struct raw_frame *raw, bool nearest)
{
    const struct jvm *jvm = symboliser->jvm;
    struct position positions[INLINE_DEPTH_LIMIT] = {{raw->place, raw->facts.detail}};
    size_t count = raw->facts.kind == RAW_INTERPRETED
                       ? 1
                       : nmethod_positions(jvm, find_blob(jvm, raw->place), raw->place, nearest, positions);
    g_autofree struct expansion *expansion = g_malloc0(sizeof(*expansion) + count * sizeof(void *));

    expansion->raw = *raw;
    for (size_t i = 0; i < count; i++) {
        struct method_frame found = method_frame(jvm, symboliser->names, positions[i]);

        if (!found.frame)
            return NULL;
        if (!found.hidden)
            expansion->frames[expansion->count++] = found.frame;
    }
    return count && is_still_there(jvm, stack, raw) ? g_steal_pointer(&expansion) : NULL;
}

static void append_frames(struct symboliser *symboliser, const struct raw_stack *stack, size_t index,
                          GArray *frames)
{
    const struct raw_frame *raw = &stack->frames[index];
    bool nearest = index == 0 && stack->top_is_approximate;
    const struct expansion *expansion = nearest ? NULL : g_hash_table_lookup(symboliser->cache, raw);
    g_autofree struct expansion *fresh = expansion ? NULL : expand(symboliser, stack, raw, nearest);
    const struct frame *unknown = names_unknown_frame(symboliser->names);

    expansion = expansion ?: fresh;
    if (!expansion) {
        g_array_append_val(frames, unknown);
        symboliser->unknown_frames += stack->generation != NULL;
        return;
    }
    g_array_append_vals(frames, expansion->frames, expansion->count);
    if (fresh && !nearest)
        g_hash_table_add(symboliser->cache, g_steal_pointer(&fresh));
}

struct stack symbolise(struct symboliser *symboliser, const struct raw_stack *raw)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(const struct frame *));
    struct stack stack = {.end = raw->end == WALK_COMPLETE ? STACK_COMPLETE : STACK_BROKEN};

    if (g_hash_table_size(symboliser->cache) > CACHE_LIMIT)
        g_hash_table_remove_all(symboliser->cache);
    for (size_t i = 0; i < raw->depth && frames->len <= STACK_DEPTH_LIMIT; i++) {
        if (raw->frames[i].facts.kind != RAW_STUB)
            append_frames(symboliser, raw, i, frames);
    }
    if (frames->len > STACK_DEPTH_LIMIT || raw->end == WALK_UNFINISHED)
        stack.end = STACK_TOO_DEEP;
    stack.depth = MIN(frames->len, STACK_DEPTH_LIMIT);
    stack.frames = (const struct frame **)g_array_free(frames, FALSE);
    return stack;
}
