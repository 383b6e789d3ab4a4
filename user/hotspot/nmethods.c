#include "hotspot/nmethods.h"

#include "hotspot/varint.h"
#include "target/arch.h"

enum {
    PC_DESC_LIMIT = 1 << 18,
    SCOPE_HEAD_BYTES = 15, /* three integers: the sender's scope, the method's index, the bci */
    FIRST_BCI = -1,
    LAST_TIER = 4,
    RELEASE_WITH_UNUSED_STATE = 11,
    SLOW_PATH_SEARCH_LIMIT = 4096,
};

struct pc_desc {
    int32_t pc_offset;
    uint32_t scope, objects, flags;
};

static uint64_t part_address(const struct jvm *jvm, uint64_t nmethod, struct nmethod_part part)
{
    return (part.has_base ? jvm_word(jvm, nmethod + part.base) : nmethod) +
           (part.has_offset ? jvm_uint(jvm, nmethod + part.offset, sizeof(int32_t)) : 0) +
           (part.has_short_offset ? jvm_uint(jvm, nmethod + part.short_offset, sizeof(int16_t)) : 0);
}

uint64_t nmethod_code(const struct jvm *jvm, uint64_t nmethod)
{
    return part_address(jvm, nmethod, jvm->nmethod.code);
}

struct pc_descs {
    uint64_t code; /* what their offsets count from */
    uint64_t count;
    struct pc_desc *all;
};

static uint32_t scope_at(const struct pc_descs *descs, uint64_t pc)
{
    for (uint64_t i = 0; i < descs->count; i++) {
        if (descs->code + descs->all[i].pc_offset == pc)
            return descs->all[i].scope;
    }
    return 0;
}

/* The target of the jump at this address, or 0. */
static uint64_t jump_target(const struct jvm *jvm, uint64_t address)
{
    uint8_t code[ARCH_PEEK_BYTES];

    return jvm_read(jvm, address, code, sizeof(code)) ? arch_jump_target(code, address) : 0;
}

/* C1 ends an allocation's fast path with the call of the DTrace probe. Its slow path has debug information,
 * and jumps back to the same place. */
static uint32_t scope_of_slow_path(const struct jvm *jvm, const struct pc_descs *descs, uint64_t pc)
{
    for (uint64_t i = 0; i < MIN(descs->count, SLOW_PATH_SEARCH_LIMIT); i++) {
        uint64_t after_call = descs->code + descs->all[i].pc_offset;

        if (after_call > pc && descs->all[i].scope && jump_target(jvm, after_call) == pc)
            return descs->all[i].scope;
    }
    return 0;
}

static uint32_t nearest_scope(const struct pc_descs *descs, uint64_t pc)
{
    uint32_t scope = 0;

    for (uint64_t i = 0; i < descs->count; i++) {
        scope = descs->all[i].scope ?: scope;
        if (descs->all[i].scope && descs->code + descs->all[i].pc_offset >= pc)
            break;
    }
    return scope;
}

/* 0 is no scope. */
static uint32_t find_scope(const struct jvm *jvm, uint64_t nmethod, uint64_t pc, bool *guessed)
{
    uint64_t first = part_address(jvm, nmethod, jvm->nmethod.pcs);
    uint64_t count = (part_address(jvm, nmethod, jvm->nmethod.pcs_end) - first) / sizeof(struct pc_desc);
    g_autofree struct pc_desc *all = count <= PC_DESC_LIMIT ? g_new(struct pc_desc, count) : NULL;
    struct pc_descs descs = {nmethod_code(jvm, nmethod), count, all};
    uint32_t scope;

    if (!all || !jvm_read(jvm, first, all, count * sizeof(*all)))
        return 0;
    scope = scope_at(&descs, pc);
    if (scope || !guessed)
        return scope;
    scope = scope_of_slow_path(jvm, &descs, pc);
    *guessed = !scope;
    return scope ?: nearest_scope(&descs, pc);
}

size_t nmethod_positions(const struct jvm *jvm, uint64_t nmethod, uint64_t pc, bool *guessed,
                         struct position positions[INLINE_DEPTH_LIMIT])
{
    uint64_t method = jvm_word(jvm, nmethod + jvm->nmethod.method);
    uint64_t scopes = part_address(jvm, nmethod, jvm->nmethod.scopes);
    uint64_t methods = part_address(jvm, nmethod, jvm->nmethod.metadata);
    size_t depth = 0;

    if (method_is_native(jvm, method)) {
        positions[0] = (struct position){method, 0};
        return 1;
    }
    for (uint32_t scope = find_scope(jvm, nmethod, pc, guessed); scope; depth++) {
        uint8_t bytes[SCOPE_HEAD_BYTES];
        struct varints head = {bytes, bytes + sizeof(bytes), jvm->metadata.varint_excluded, false};
        uint64_t method_number;

        if (depth == INLINE_DEPTH_LIMIT || !jvm_read(jvm, scopes + scope, bytes, sizeof(bytes)))
            return 0;
        scope = varint_unsigned(&head);
        method_number = varint_unsigned(&head);
        positions[depth].method = method_number ? jvm_word(jvm, methods + (method_number - 1) * WORD) : 0;
        positions[depth].bci = (int)(varint_unsigned(&head) + FIRST_BCI);
    }
    /* The outermost scope is the method that was compiled, so this checks the layout too. */
    return depth && positions[depth - 1].method == method ? depth : 0;
}

bool nmethod_is_graals(const struct jvm *jvm, uint64_t nmethod)
{
    return jvm->nmethod.graal_tier && jvm_uint(jvm, nmethod + jvm->nmethod.graal_tier, 1) == LAST_TIER;
}

/* The states are not exported. Those of dead code come after "not entrant". */
bool nmethod_is_alive(const struct jvm *jvm, uint64_t nmethod)
{
    uint8_t state, not_entrant = jvm->release < RELEASE_WITH_UNUSED_STATE ? 1 : 2;

    return jvm_read(jvm, nmethod + jvm->nmethod.state, &state, sizeof(state)) && state <= not_entrant;
}
