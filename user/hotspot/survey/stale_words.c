#include "hotspot/survey/stale_words.h"

#include "base/hash.h"
#include "hotspot/dead_locals.h"
#include "hotspot/oop_maps.h"

enum {
    MOST_MAPS = 1 << 12
};

struct frame_map {
    struct oop_map compiled;
    uint64_t dead_locals, parameter_words;
    bool is_compiled, is_native;
    bool is_linker; /* a method handle's code, which pushes a word more than its callee takes */
};

struct stale_words {
    const struct jvm *jvm;
    GHashTable *maps; /* by place */
};

struct stale_words *stale_words_new(const struct jvm *jvm)
{
    struct stale_words *stale = g_new(struct stale_words, 1);

    *stale = (struct stale_words){jvm, g_hash_table_new_full(hash_number, NULL, NULL, g_free)};
    return stale;
}

void stale_words_free(struct stale_words *stale)
{
    g_hash_table_unref(stale->maps);
    g_free(stale);
}

static struct frame_map read_map(const struct jvm *jvm, const struct raw_frame *raw)
{
    struct frame_map map = {0};

    if (raw->facts.kind == RAW_INTERPRETED) {
        map.dead_locals = dead_locals_at(jvm, (struct position){raw->place, raw->facts.detail});
        map.parameter_words = method_parameter_words(jvm, raw->place);
        map.is_native = method_is_native(jvm, raw->place);
        map.is_linker = method_is_of_package(jvm, raw->place, "java.lang.invoke.");
    } else if (raw->facts.kind == RAW_COMPILED) {
        map.is_compiled = oop_map_read(jvm, raw->place, &map.compiled);
        map.parameter_words =
            method_parameter_words(jvm, jvm_word(jvm, find_blob(jvm, raw->place) + jvm->nmethod.method));
    }
    return map;
}

static const struct frame_map *map_of(struct stale_words *stale, const struct raw_frame *raw)
{
    static const struct frame_map UNKNOWN;
    gpointer key = GSIZE_TO_POINTER(mix(raw->place, raw->facts.bits));
    struct frame_map *map = g_hash_table_lookup(stale->maps, key);

    if (map || g_hash_table_size(stale->maps) >= MOST_MAPS)
        return map ?: &UNKNOWN;
    map = g_new(struct frame_map, 1);
    *map = read_map(stale->jvm, raw);
    g_hash_table_insert(stale->maps, key, map);
    return map;
}

/* A frame's arguments may lie among its caller's words. No map lists those of a call that a stub resolves. */
static bool may_be_argument(struct stale_words *stale, const struct stack_frame *callee, uint64_t slot)
{
    const struct frame_map *map = map_of(stale, &callee->raw);

    if (map->is_compiled)
        return oop_map_lists(&map->compiled, (slot - callee->sp) / WORD);
    return callee->raw.facts.kind != RAW_INTERPRETED || slot < callee->locals_end;
}

/* The frame pointer is the one register in which compiled code keeps a reference across a call. */
static bool has_no_registers(struct stale_words *stale, const struct stack_frame *frame)
{
    const struct frame_map *map = map_of(stale, &frame->raw);

    return map->is_compiled ? !map->compiled.has_registers : frame->raw.facts.kind == RAW_INTERPRETED;
}

/* Only compiled code puts a compressed reference in half a word. A register clears the other half, and so
 * does a collection that compresses a chunk's references. */
static bool may_share_word(struct stale_words *stale, const struct stack_frame *frame, guint owner,
                           uint64_t slot)
{
    return (frame->raw.facts.kind == RAW_COMPILED && slot >= frame->sp && slot < frame->link) ||
           (owner && frame[-1].raw.facts.kind == RAW_COMPILED && may_be_argument(stale, frame - 1, slot));
}

bool word_is_stale(struct stale_words *stale, const struct still_stack *stack, guint owner, uint64_t slot,
                   bool is_half)
{
    const struct stack_frame *frame;
    const struct frame_map *map;
    uint64_t local, pushed_words;

    if (owner == stack->frames->len)
        return false;
    frame = &g_array_index(stack->frames, struct stack_frame, owner);
    if (is_half && !may_share_word(stale, frame, owner, slot))
        return true;
    if (slot == frame->link)
        return owner + 1 < stack->frames->len && has_no_registers(stale, frame + 1);
    if (owner && may_be_argument(stale, frame - 1, slot))
        return false;
    if (slot < frame->sp) /* native code that called Java; or what the innermost frame's callee saved */
        return owner || has_no_registers(stale, frame);
    map = map_of(stale, &frame->raw);
    if (map->is_compiled)
        return !oop_map_lists(&map->compiled, (slot - frame->sp) / WORD);
    if (map->is_native)
        return slot < frame->link;
    /* The callee has its arguments elsewhere now. */
    pushed_words = map_of(stale, owner ? &frame[-1].raw : &stack->inner)->parameter_words + map->is_linker;
    if (frame->pushed_to && slot < frame->pushed_to + pushed_words * WORD)
        return true;
    local = (frame->locals_end - WORD - slot) / WORD;
    return local < 8 * sizeof(map->dead_locals) && map->dead_locals >> local & 1;
}
