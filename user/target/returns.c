#include "target/returns.h"

#include <capstone/capstone.h>

enum {
    FUNCTION_BYTES_LIMIT = 16384,
    PIECE_LIMIT = 6,
    RETURN_LIMIT = 16,
    OPENING_BYTES = 96,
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

static enum opening follow_syscall(enum opening step, const cs_insn *instruction, struct decoded *into)
{
    into->syscalls += instruction->id == X86_INS_SYSCALL;
    if (instruction->id == X86_INS_SYSCALL)
        return AFTER_CALL;
    if (step == AFTER_CALL && instruction->id == X86_INS_CMP &&
        is_register(&instruction->detail->x86.operands[0], X86_REG_RAX))
        return AFTER_TEST;
    if (step == AFTER_TEST && (instruction->id == X86_INS_JA || instruction->id == X86_INS_JAE))
        g_array_append_val(into->syscall_checks, instruction->address);
    return BEFORE_CALL;
}

static bool note_instruction(const struct decoding *decoding, const cs_insn *instruction,
                             struct decoded *into)
{
    const cs_x86 *x86 = &instruction->detail->x86;
    uint64_t target = x86->operands[0].imm;

    decoding->starts[instruction->address - decoding->address] = true;
    if (instruction->id == X86_INS_RET)
        g_array_append_val(into->returns, instruction->address);
    if ((instruction->id == X86_INS_CALL || instruction->id == X86_INS_JMP) &&
        x86->operands[0].type == X86_OP_IMM && target - decoding->address >= decoding->bytes)
        g_array_append_vals(into->transfers, &(struct transfer){instruction->address, target}, 1);
    if (!cs_insn_group(decoding->capstone, instruction, CS_GRP_JUMP))
        return true;
    if (x86->op_count != 1 || x86->operands[0].type != X86_OP_IMM)
        return false;
    if (target - decoding->address < decoding->bytes) {
        decoding->targets[target - decoding->address] = true;
    } else {
        g_array_append_val(into->exits, target);
        if (instruction->id == X86_INS_JMP)
            g_array_append_val(into->tail_calls, instruction->address);
    }
    return true;
}

struct decoded decoded_new(void)
{
    return (struct decoded){.returns = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                            .exits = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                            .tail_calls = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                            .transfers = g_array_new(FALSE, FALSE, sizeof(struct transfer)),
                            .syscall_checks = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
}

void decoded_clear(struct decoded *decoded)
{
    g_array_unref(decoded->returns);
    g_array_unref(decoded->exits);
    g_array_unref(decoded->tail_calls);
    g_array_unref(decoded->transfers);
    g_array_unref(decoded->syscall_checks);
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
    for (enum opening opening = BEFORE_CALL, syscall = BEFORE_CALL; bytes && is_clean;) {
        is_clean = cs_disasm_iter(decoding.capstone, &code, &bytes, &address, instruction) &&
                   note_instruction(&decoding, instruction, into);
        if (is_clean) {
            opening = follow_opening(&decoding, opening, instruction, into);
            syscall = follow_syscall(syscall, instruction, into);
        }
    }
    cs_free(instruction, 1);
    cs_close(&decoding.capstone);
    into->first_target = decoding.bytes;
    for (size_t i = decoding.bytes; i-- > 0;) {
        is_clean &= starts[i] || !targets[i];
        if (targets[i])
            into->first_target = i;
    }
    return is_clean;
}

static bool holds(const struct function *pieces, size_t count, uint64_t address)
{
    while (count && address - pieces[count - 1].address >= pieces[count - 1].bytes)
        count--;
    return count;
}

static bool decode_function(const struct library *library, const struct function *function,
                            struct decoded *into)
{
    uint8_t code[FUNCTION_BYTES_LIMIT];

    return function->bytes <= sizeof(code) && library_read_code(library, function, code) &&
           returns_decode(code, function->bytes, function->address, into);
}

static void append_offsets(const struct function *function, const GArray *addresses, GArray *offsets)
{
    for (guint i = 0; i < addresses->len; i++)
        g_array_append_vals(
            offsets,
            &(uint64_t){g_array_index(addresses, uint64_t, i) - function->address + function->file_offset},
            1);
}

bool returns_find(const struct library *library, const struct function *function, GArray *offsets)
{
    struct function pieces[PIECE_LIMIT] = {*function};
    size_t count = 1, found = 0;

    for (const struct function *piece = pieces; piece < pieces + count; piece++) {
        __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();

        if (!decode_function(library, piece, &decoded))
            return false;
        for (guint i = 0; i < decoded.exits->len; i++) {
            uint64_t exit = g_array_index(decoded.exits, uint64_t, i);

            if (!holds(pieces, count, exit) &&
                (count == PIECE_LIMIT || !library_function_at(library, exit, &pieces[count++])))
                return false;
        }
        append_offsets(piece, decoded.returns, offsets);
        found += decoded.returns->len;
    }
    return found && found <= RETURN_LIMIT;
}

static bool read_code_near(const struct library *library, const struct function *near, uint64_t address,
                           uint8_t *code, size_t bytes)
{
    return library_read_code(
        library,
        &(struct function){.file_offset = address - near->address + near->file_offset, .bytes = bytes}, code);
}

/* An entry of the procedure linkage table: (endbr64) (bnd) jmp *address(%rip). */
static bool is_linkage_stub(const struct library *library, const struct function *near, uint64_t address)
{
    static const uint8_t LANDING[] = {0xf3, 0x0f, 0x1e, 0xfa};
    uint8_t code[sizeof(LANDING) + 3];
    const uint8_t *jump = code;

    if (!read_code_near(library, near, address, code, sizeof(code)))
        return false;
    jump += memcmp(code, LANDING, sizeof(LANDING)) == 0 ? sizeof(LANDING) : 0;
    jump += *jump == 0xf2;
    return jump[0] == 0xff && jump[1] == 0x25;
}

bool returns_find_with_tail_calls(const struct library *library, const struct function *function,
                                  GArray *returns, GArray *tail_calls)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();

    if (!decode_function(library, function, &decoded) || decoded.tail_calls->len != decoded.exits->len ||
        decoded.returns->len + decoded.exits->len > RETURN_LIMIT)
        return false;
    for (guint i = 0; i < decoded.exits->len; i++) {
        if (!is_linkage_stub(library, function, g_array_index(decoded.exits, uint64_t, i)))
            return false;
    }
    append_offsets(function, decoded.returns, returns);
    append_offsets(function, decoded.tail_calls, tail_calls);
    return true;
}

uint64_t returns_find_calloc_check(const struct library *library, const struct function *function,
                                   uint64_t size)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();

    if (!decode_function(library, function, &decoded) || decoded.calloc_size != size || !decoded.calloc_check)
        return 0;
    return decoded.calloc_check - function->address + function->file_offset;
}

bool returns_find_syscall_checks(const struct library *library, const struct function *function,
                                 GArray *offsets)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();

    if (!decode_function(library, function, &decoded) || decoded.exits->len || !decoded.syscalls ||
        decoded.syscalls > RETURN_LIMIT || decoded.syscall_checks->len != decoded.syscalls)
        return false;
    append_offsets(function, decoded.syscall_checks, offsets);
    return true;
}

/* With no symbol its end is unknown, so this decodes only what runs on from its entry. */
static void decode_opening(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into)
{
    enum opening step = BEFORE_CALL;
    cs_insn *instruction;
    csh capstone;

    if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) != CS_ERR_OK)
        return;
    cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    instruction = cs_malloc(capstone);
    while (!into->syscall_checks->len && cs_disasm_iter(capstone, &code, &bytes, &address, instruction) &&
           instruction->id != X86_INS_RET && instruction->id != X86_INS_CALL &&
           instruction->id != X86_INS_JMP && instruction->id != X86_INS_UD2 && instruction->id != X86_INS_HLT)
        step = follow_syscall(step, instruction, into);
    cs_free(instruction, 1);
    cs_close(&capstone);
}

bool returns_find_syscall_checks_of_callees(const struct library *library, const struct function *function,
                                            GArray *offsets)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new(), callee = decoded_new();
    uint8_t code[OPENING_BYTES];

    if (!decode_function(library, function, &decoded))
        return false;
    for (guint i = 0; i < MIN(decoded.transfers->len, RETURN_LIMIT) && !callee.syscall_checks->len; i++) {
        uint64_t entry = g_array_index(decoded.transfers, struct transfer, i).to;

        if (read_code_near(library, function, entry, code, sizeof(code)))
            decode_opening(code, sizeof(code), entry, &callee);
    }
    append_offsets(function, callee.syscall_checks, offsets);
    return callee.syscall_checks->len;
}

bool returns_find_handovers(const struct library *library, const struct function *function, GArray *offsets)
{
    static const uint8_t TEST_FOR_ERROR[] = {0x48, 0x81, 0xff, 0x00, 0xf0, 0xff, 0xff}; /* cmp $-4096, %rdi */
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();
    g_autoptr(GArray) handovers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint8_t code[2 * sizeof(TEST_FOR_ERROR)];

    if (!decode_function(library, function, &decoded) || decoded.transfers->len > RETURN_LIMIT)
        return false;
    for (guint i = 0; i < decoded.transfers->len; i++) {
        struct transfer transfer = g_array_index(decoded.transfers, struct transfer, i);

        if (read_code_near(library, function, transfer.to, code, sizeof(code)) &&
            memmem(code, sizeof(code), TEST_FOR_ERROR, sizeof(TEST_FOR_ERROR)))
            g_array_append_val(handovers, transfer.from);
    }
    append_offsets(function, handovers, offsets);
    return handovers->len;
}
