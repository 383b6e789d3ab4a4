#include "target/returns.h"

#include <capstone/capstone.h>

enum {
    FUNCTION_BYTES_LIMIT = 16384,
    PIECE_LIMIT = 6,
    RETURN_LIMIT = 16,
};

struct decoding {
    csh capstone;
    uint64_t address;
    size_t bytes;
    bool *starts, *targets; /* for each byte */
};

enum opening {
    BEFORE_CALL,
    AFTER_CALL,
    AFTER_TEST,
    OPENING_OVER,
};

static bool is_register(const cs_x86_op *operand, x86_reg wanted)
{
    return operand->type == X86_OP_REG && operand->reg == wanted;
}

static enum opening follow_opening(const struct decoding *decoding, enum opening opening,
                                   const cs_insn *instruction, struct decoded *into)
{
    const cs_x86_op *operands = instruction->detail->x86.operands;

    switch (opening) {
    case BEFORE_CALL:
        if (instruction->id == X86_INS_MOV && is_register(&operands[0], X86_REG_ESI))
            into->calloc_size = operands[1].type == X86_OP_IMM ? operands[1].imm : 0;
        if (cs_insn_group(decoding->capstone, instruction, CS_GRP_JUMP))
            return OPENING_OVER;
        return instruction->id == X86_INS_CALL ? AFTER_CALL : BEFORE_CALL;
    case AFTER_CALL:
        return instruction->id == X86_INS_TEST && is_register(&operands[0], X86_REG_RAX) &&
                       is_register(&operands[1], X86_REG_RAX)
                   ? AFTER_TEST
                   : OPENING_OVER;
    case AFTER_TEST:
        if (instruction->id == X86_INS_JE)
            into->calloc_check = instruction->address;
        return OPENING_OVER;
    default:
        return OPENING_OVER;
    }
}

static bool note_instruction(const struct decoding *decoding, const cs_insn *instruction,
                             struct decoded *into)
{
    const cs_x86 *x86 = &instruction->detail->x86;
    uint64_t target = x86->operands[0].imm;

    decoding->starts[instruction->address - decoding->address] = true;
    if (instruction->id == X86_INS_RET)
        g_array_append_val(into->returns, instruction->address);
    if (!cs_insn_group(decoding->capstone, instruction, CS_GRP_JUMP))
        return true;
    if (x86->op_count != 1 || x86->operands[0].type != X86_OP_IMM)
        return false;
    if (target - decoding->address < decoding->bytes)
        decoding->targets[target - decoding->address] = true;
    else
        g_array_append_val(into->exits, target);
    return true;
}

bool returns_decode(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into)
{
    g_autofree bool *starts = g_new0(bool, bytes + 1), *targets = g_new0(bool, bytes + 1);
    struct decoding decoding = {.address = address, .bytes = bytes, .starts = starts, .targets = targets};
    cs_insn *instruction;
    bool is_clean = true;

    if (!bytes || cs_open(CS_ARCH_X86, CS_MODE_64, &decoding.capstone) != CS_ERR_OK)
        return false;
    cs_option(decoding.capstone, CS_OPT_DETAIL, CS_OPT_ON);
    instruction = cs_malloc(decoding.capstone);
    for (enum opening opening = BEFORE_CALL; bytes && is_clean;) {
        is_clean = cs_disasm_iter(decoding.capstone, &code, &bytes, &address, instruction) &&
                   note_instruction(&decoding, instruction, into);
        if (is_clean)
            opening = follow_opening(&decoding, opening, instruction, into);
    }
    cs_free(instruction, 1);
    cs_close(&decoding.capstone);
    for (size_t i = 0; i < decoding.bytes; i++)
        is_clean &= starts[i] || !targets[i];
    return is_clean;
}

static bool holds(const struct function *pieces, size_t count, uint64_t address)
{
    while (count && address - pieces[count - 1].address >= pieces[count - 1].bytes)
        count--;
    return count;
}

bool returns_find(const struct library *library, const struct function *function, GArray *offsets)
{
    struct function pieces[PIECE_LIMIT] = {*function};
    uint8_t code[FUNCTION_BYTES_LIMIT];
    size_t count = 1, found = 0;

    for (const struct function *piece = pieces; piece < pieces + count; piece++) {
        g_autoptr(GArray) returns = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(uint64_t));

        if (piece->bytes > sizeof(code) || !library_read_code(library, piece, code) ||
            !returns_decode(code, piece->bytes, piece->address,
                            &(struct decoded){.returns = returns, .exits = exits}))
            return false;
        for (guint i = 0; i < exits->len; i++) {
            uint64_t exit = g_array_index(exits, uint64_t, i);

            if (!holds(pieces, count, exit) &&
                (count == PIECE_LIMIT || !library_function_at(library, exit, &pieces[count++])))
                return false;
        }
        for (guint i = 0; i < returns->len; i++, found++)
            g_array_append_vals(
                offsets,
                &(uint64_t){g_array_index(returns, uint64_t, i) - piece->address + piece->file_offset}, 1);
    }
    return found && found <= RETURN_LIMIT;
}

uint64_t returns_find_calloc_check(const struct library *library, const struct function *function,
                                   uint64_t size)
{
    g_autoptr(GArray) returns = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct decoded decoded = {.returns = returns, .exits = exits};
    uint8_t code[FUNCTION_BYTES_LIMIT];

    if (function->bytes > sizeof(code) || !library_read_code(library, function, code) ||
        !returns_decode(code, function->bytes, function->address, &decoded) || decoded.calloc_size != size ||
        !decoded.calloc_check)
        return 0;
    return decoded.calloc_check - function->address + function->file_offset;
}
