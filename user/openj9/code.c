#include "openj9/code.h"

#include "openj9/methods.h"
#include "openj9/stack_maps.h"

#define METHOD_WAS_UNLOADED UINT64_MAX

enum {
    HAS_WIDE_OFFSETS = 0x2,
    MOST_MAP_BYTES = 4 << 20,
    PAGE_BYTES = 4096,
};

/* A TR_InlinedCallSite, which a bitmap of slots follows. */
struct inlined_call {
    uint64_t method;
    uint32_t place;
};

/* The maps' end is not recorded, and what lies behind them may be unmapped. */
static size_t read_up_to(const struct j9 *jvm, uint64_t address, uint8_t *into, size_t size)
{
    size_t done = jvm_read(jvm, address, into, size) ? size : 0;

    for (size_t piece; done < size; done += piece) {
        piece = MIN(size - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
        if (!jvm_read(jvm, address + done, into + done, piece))
            break;
    }
    return done;
}

static bool find_place(const struct j9 *jvm, uint64_t body, uint64_t pc, uint32_t *slot_bytes,
                       struct bytecode_place *place)
{
    uint64_t atlas = jvm_word(jvm, body + jvm->at.body_atlas);
    struct stack_maps maps = {
        .count = jvm_uint(jvm, atlas + jvm->at.atlas_map_count, sizeof(uint16_t)),
        .slot_bytes = *slot_bytes = jvm_uint(jvm, atlas + jvm->at.atlas_map_bytes, sizeof(uint16_t)),
        .has_wide_offsets = jvm_word(jvm, body + jvm->at.body_flags) & HAS_WIDE_OFFSETS,
        .has_inner_pointers = jvm_word(jvm, atlas + jvm->at.atlas_inner_pointers),
    };
    size_t most = MIN(stack_maps_most_bytes(&maps), MOST_MAP_BYTES);
    g_autofree uint8_t *bytes = g_malloc(most + 1);

    maps.bytes = bytes;
    maps.size = read_up_to(jvm, atlas + jvm->at.atlas_bytes + maps.slot_bytes, bytes, most);
    return stack_maps_find(&maps, pc - jvm_word(jvm, body + jvm->layout.at.body_start), place);
}

/* Innermost first. Returns their number, or 0. Where there is no map, only the compiled method is known. */
static size_t read_positions(const struct j9 *jvm, uint64_t pc, struct position positions[INLINE_DEPTH_LIMIT],
                             bool *is_exact)
{
    uint64_t body = find_body(jvm, pc), calls = jvm_word(jvm, body + jvm->at.body_inlined);
    struct bytecode_place place;
    uint32_t slot_bytes;
    size_t count = 0;

    *is_exact = find_place(jvm, body, pc, &slot_bytes, &place);
    if (!*is_exact)
        place = (struct bytecode_place){-1, POSITION_UNKNOWN};
    while (place.caller >= 0) {
        struct inlined_call call;

        if (count == INLINE_DEPTH_LIMIT - 1 ||
            !jvm_read(jvm, calls + (uint64_t)place.caller * (sizeof(call) + slot_bytes), &call,
                      sizeof(call)) ||
            call.method == METHOD_WAS_UNLOADED)
            return 0;
        positions[count++] = (struct position){call.method, place.index};
        place = bytecode_place_unpack(call.place);
    }
    positions[count] = (struct position){jvm_word(jvm, body + jvm->layout.at.body_method), place.index};
    return count + 1;
}

/* Asked after the names were read, so that a change in the meantime shows too. */
static bool is_still_there(const struct j9 *jvm, const struct raw_frame *raw)
{
    if (raw->facts.kind == RAW_COMPILED)
        return describe_pc(jvm, raw->place) == raw->facts.bits;
    return (union method_facts){.bits = describe_method(jvm, raw->place)}.fingerprint ==
           raw->facts.fingerprint;
}

/* The JVM strikes an unloaded method out of the calls that inlined it, so those are read twice too. */
static bool name_java(const void *context, struct names *names, G_GNUC_UNUSED const struct raw_stack *stack,
                      const struct raw_frame *raw, bool may_guess, struct inlining *inlining)
{
    const struct j9 *jvm = context;
    struct position positions[INLINE_DEPTH_LIMIT] = {{raw->place, raw->facts.detail}};
    bool is_compiled = raw->facts.kind == RAW_COMPILED, is_exact = true;

    inlining->count = is_compiled ? read_positions(jvm, raw->place, positions, &is_exact) : 1;
    inlining->is_guess = may_guess && is_compiled;
    for (size_t i = 0; i < inlining->count; i++) {
        inlining->frames[i] = j9_method_frame(jvm, names, positions[i]);
        if (!inlining->frames[i])
            return false;
    }
    return inlining->count && is_still_there(jvm, raw) &&
           (inlining->count == 1 || read_positions(jvm, raw->place, positions, &is_exact) == inlining->count);
}

struct code_reader j9_code_reader(const struct j9 *jvm)
{
    return (struct code_reader){jvm, jvm->process, name_java, NULL};
}
