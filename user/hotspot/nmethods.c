#include "hotspot/nmethods.h"

#include "hotspot/varint.h"

enum {
    PC_DESC_LIMIT = 1 << 18,
    SCOPE_HEAD_BYTES = 15, /* three integers: the sender's scope, the method's index, the bci */
    FIRST_BCI = -1,
};

struct pc_desc {
    int32_t pc_offset, scope, objects, flags;
};

static uint64_t part_address(const struct jvm *jvm, uint64_t nmethod, struct nmethod_part part)
{
    return (part.has_base ? jvm_word(jvm, nmethod + part.base) : nmethod) +
           (part.has_offset ? jvm_uint(jvm, nmethod + part.offset, sizeof(int32_t)) : 0);
}

/* 0 is no scope. */
static uint32_t find_scope(const struct jvm *jvm, uint64_t nmethod, uint64_t pc, bool nearest)
{
    uint64_t first = part_address(jvm, nmethod, jvm->nmethod.pcs);
    uint64_t count = (part_address(jvm, nmethod, jvm->nmethod.pcs_end) - first) / sizeof(struct pc_desc);
    int64_t offset = (int64_t)(pc - part_address(jvm, nmethod, jvm->nmethod.code));
    g_autofree struct pc_desc *descs = count <= PC_DESC_LIMIT ? g_new(struct pc_desc, count) : NULL;
    uint32_t scope = 0;

    if (!descs || !jvm_read(jvm, first, descs, count * sizeof(*descs)))
        return 0;
    for (uint64_t i = 0; i < count; i++) {
        if (descs[i].pc_offset == offset && !nearest)
            return descs[i].scope;
        if (nearest && descs[i].scope) {
            scope = descs[i].scope;
            if (descs[i].pc_offset >= offset)
                break;
        }
    }
    return scope;
}

size_t nmethod_positions(const struct jvm *jvm, uint64_t nmethod, uint64_t pc, bool nearest,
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
    for (uint32_t scope = find_scope(jvm, nmethod, pc, nearest); scope; depth++) {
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

bool nmethod_is_in_use(const struct jvm *jvm, uint64_t nmethod)
{
    int8_t state;

    return jvm_read(jvm, nmethod + jvm->nmethod.state, &state, sizeof(state)) && state == 0;
}
