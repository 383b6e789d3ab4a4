#include <capstone/capstone.h>

#include "target/arch.h"

enum {
    OPCODE_BYTES = 2,
    PASSED_OVER_LIMIT = 6,
    LOCK_PREFIX = 0xf0,
    SHORT_JUMP = 0xeb,
    NEAR_JUMP = 0xe9,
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

static void follow_stack(const cs_insn *instruction, struct decoded *into)
{
    const cs_x86_op *operands = instruction->detail->x86.operands;

    into->calls += instruction->id == X86_INS_CALL;
    if (!into->calls && instruction->id == X86_INS_PUSH)
        into->pushed_bytes += sizeof(uint64_t);
    if (!into->calls && instruction->id == X86_INS_SUB && is_register(&operands[0], X86_REG_RSP))
        into->pushed_bytes += operands[1].imm;
}

static bool note_instruction(const struct decoding *decoding, const cs_insn *instruction,
                             struct decoded *into)
{
    const cs_x86 *x86 = &instruction->detail->x86;
    uint64_t target = x86->operands[0].imm;

    decoding->starts[instruction->address - decoding->address] = true;
    /* Old code jumps over the prefix on a machine with one processor. */
    decoding->starts[instruction->address - decoding->address + 1] |= instruction->bytes[0] == LOCK_PREFIX;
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

bool arch_decode(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into)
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
            follow_stack(instruction, into);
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

void arch_decode_opening(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into)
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

bool arch_is_emulated(const uint8_t *code)
{
    switch (code[0]) {
    case 0x50 ... 0x57: /* push */
    case 0x70 ... 0x7f: /* jcc */
    case 0x90:          /* nop */
    case 0xe8:          /* call */
    case 0xe9:          /* jmp */
    case 0xeb:
        return true;
    case 0x0f:
        return code[1] >> 4 == 0x8; /* jcc */
    case 0x41:
        return code[1] >> 3 == 0x50 >> 3; /* push r8 to r15 */
    default:
        return false;
    }
}

static bool is_scratch(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG && (operand->reg == X86_REG_RAX || operand->reg == X86_REG_EAX ||
                                           operand->reg == X86_REG_R10 || operand->reg == X86_REG_R11);
}

static bool leaves_arguments(const cs_insn *instruction)
{
    switch (instruction->id) {
    case X86_INS_ENDBR64:
    case X86_INS_CMP:
    case X86_INS_TEST:
        return true;
    case X86_INS_LEA:
    case X86_INS_MOV:
    case X86_INS_MOVZX:
        return is_scratch(&instruction->detail->x86.operands[0]);
    default:
        return false;
    }
}

static size_t harmless_bytes(const uint8_t *code, size_t bytes)
{
    cs_insn *instructions;
    size_t count, passed = 0;
    csh capstone;

    if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) != CS_ERR_OK)
        return 0;
    cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    count = cs_disasm(capstone, code, bytes, 0, PASSED_OVER_LIMIT, &instructions);
    for (size_t i = 0; i < count && leaves_arguments(&instructions[i]); i++)
        passed += instructions[i].size;
    cs_free(instructions, count);
    cs_close(&capstone);
    return passed;
}

/* If a jump led back to it, the probe would fire twice for one call. */
size_t arch_bytes_before_cheap_entry(const uint8_t *code, size_t bytes)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();
    size_t passed = bytes < OPCODE_BYTES || arch_is_emulated(code) ? 0 : harmless_bytes(code, bytes);

    if (!passed || passed + OPCODE_BYTES > bytes || !arch_is_emulated(code + passed) ||
        !arch_decode(code, bytes, 0, &decoded))
        return 0;
    return decoded.first_target > passed ? passed : 0;
}

/* (endbr64) (bnd) jmp *address(%rip) */
bool arch_is_linkage_stub(const uint8_t code[ARCH_PEEK_BYTES])
{
    static const uint8_t LANDING[] = {0xf3, 0x0f, 0x1e, 0xfa};

    code += memcmp(code, LANDING, sizeof(LANDING)) == 0 ? sizeof(LANDING) : 0;
    code += *code == 0xf2;
    return code[0] == 0xff && code[1] == 0x25;
}

/* Here they are inlined, or reached through the linkage table. */
bool arch_is_helper(G_GNUC_UNUSED const uint8_t code[ARCH_PEEK_BYTES])
{
    return false;
}

bool arch_tests_for_errno(const uint8_t code[ARCH_PEEK_BYTES])
{
    static const uint8_t TEST[] = {0x48, 0x81, 0xff, 0x00, 0xf0, 0xff, 0xff}; /* cmp $-4096, %rdi */

    return memmem(code, 2 * sizeof(TEST), TEST, sizeof(TEST));
}

uint64_t arch_jump_target(const uint8_t code[ARCH_PEEK_BYTES], uint64_t address)
{
    static const uint8_t POST_CALL_NOP[] = {0x0f, 0x1f, 0x84, 0x00}; /* and four bytes of data */
    size_t at = memcmp(code, POST_CALL_NOP, sizeof(POST_CALL_NOP)) == 0 ? 2 * sizeof(POST_CALL_NOP) : 0;
    int32_t distance;

    if (code[at] == SHORT_JUMP)
        return address + at + 1 + sizeof(int8_t) + (int8_t)code[at + 1];
    memcpy(&distance, code + at + 1, sizeof(distance));
    return code[at] == NEAR_JUMP ? address + at + 1 + sizeof(distance) + distance : 0;
}
