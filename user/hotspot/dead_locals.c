#include "hotspot/dead_locals.h"

enum {
    MOST_CODE_BYTES = INT16_MAX,
    MOST_STEPS = 1 << 15,
    LONGEST_OPERANDS = 8,
    TRACKED_LOCALS = 64,
};

/* From 203 on they are HotSpot's own, which it writes over the standard ones. */
enum {
    ISTORE = 54,
    ASTORE = 58,
    ISTORE_0 = 59,
    ASTORE_0 = 75,
    ASTORE_3 = 78,
    IFEQ = 153,
    GOTO = 167,
    TABLESWITCH = 170,
    LOOKUPSWITCH = 171,
    WIDE = 196,
    IFNULL = 198,
    IFNONNULL = 199,
    FAST_LINEARSWITCH = 228,
    FAST_BINARYSWITCH = 229,
};

/* By opcode, twenty to a line; 0 where the next instruction does not follow. A fused pair counts as its first
 * half, since the second is left in place. */
static const char LENGTHS[256] = "11111111111111112323"
                                 "32222211111111111111"
                                 "11111111111111222221"
                                 "11111111111111111111"
                                 "11111111111111111111"
                                 "11111111111111111111"
                                 "11111111111131111111"
                                 "11111111111113333333"
                                 "33333330000000000033"
                                 "33333553231033114433"
                                 "00033333333333333333"
                                 "111122230023033312";

struct flow {
    const uint8_t *code;
    uint32_t size;
    uint64_t *dead; /* before each instruction */
    bool *is_reached;
    GArray *pending;
};

static void reach(struct flow *flow, uint32_t index, uint64_t dead)
{
    if (index >= flow->size || (flow->is_reached[index] && !(dead & ~flow->dead[index])))
        return;
    flow->is_reached[index] = true;
    flow->dead[index] |= dead;
    g_array_append_val(flow->pending, index);
}

static uint16_t two_bytes(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

static uint64_t after_store(uint64_t dead, uint32_t local, bool is_reference)
{
    uint64_t bit = local < TRACKED_LOCALS ? UINT64_C(1) << local : 0;

    return is_reference ? dead & ~bit : dead | bit;
}

static void step(struct flow *flow, uint32_t index)
{
    const uint8_t *at = flow->code + index;
    uint8_t opcode = at[0] == WIDE ? at[1] : at[0];
    uint32_t length = LENGTHS[opcode] ? LENGTHS[opcode] - '0' : 0;
    uint64_t dead = flow->dead[index];

    if (opcode >= ISTORE && opcode <= ASTORE)
        dead = after_store(dead, at[0] == WIDE ? two_bytes(at + 2) : at[1], opcode == ASTORE);
    if (opcode >= ISTORE_0 && opcode <= ASTORE_3)
        dead = after_store(dead, (opcode - ISTORE_0) % 4, opcode >= ASTORE_0);
    if ((opcode >= IFEQ && opcode <= GOTO) || opcode == IFNULL || opcode == IFNONNULL)
        reach(flow, index + (int16_t)two_bytes(at + 1), dead);
    if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH || opcode == FAST_LINEARSWITCH ||
        opcode == FAST_BINARYSWITCH) /* the low half of the default's distance */
        reach(flow, index + (int16_t)two_bytes(flow->code + (index | 3) + 3), dead);
    if (length)
        reach(flow, index + (at[0] == WIDE ? 2 * length : length), dead);
}

static uint64_t first_locals(uint64_t count)
{
    return count < TRACKED_LOCALS ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

uint64_t dead_locals_at(const struct jvm *jvm, struct position position)
{
    uint64_t body = jvm_word(jvm, position.method + jvm->code.method_const);
    uint32_t size = jvm_uint(jvm, body + jvm->code.const_method_code_size, 2);
    g_autofree uint8_t *code = g_malloc0(size + LONGEST_OPERANDS);
    g_autofree uint64_t *dead = g_new0(uint64_t, size);
    g_autofree bool *is_reached = g_new0(bool, size);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    struct flow flow = {code, size, dead, is_reached, pending};

    if ((uint32_t)position.bci >= size || size > MOST_CODE_BYTES ||
        !jvm_read(jvm, body + jvm->code.const_method_bytes, code, size))
        return 0;
    reach(&flow, 0,
          first_locals(jvm_uint(jvm, body + jvm->metadata.const_method_locals, 2)) &
              ~first_locals(method_parameter_words(jvm, position.method)));
    for (int steps = 0; pending->len && steps < MOST_STEPS; steps++) {
        uint32_t index = g_array_index(pending, uint32_t, pending->len - 1);

        g_array_set_size(pending, pending->len - 1);
        step(&flow, index);
    }
    return dead[position.bci];
}
