#include "target/instructions.h"

#include <capstone/capstone.h>

#include "target/returns.h"

enum {
    /* With cold caches, on a virtual machine. A hot loop pays about half the first. */
    EMULATED_TRAP_NS = 2000,
    STEPPED_TRAP_NS = 14000,
    OPCODE_BYTES = 2,
    PASSED_OVER_LIMIT = 6,
    FUNCTION_BYTES_LIMIT = 16384,
};

static bool is_emulated(const uint8_t code[OPCODE_BYTES])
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

uint32_t instruction_trap_ns(const struct library *library, uint64_t file_offset)
{
    uint8_t code[OPCODE_BYTES];
    bool is_read = library_read_code(
        library, &(struct function){.file_offset = file_offset, .bytes = sizeof(code)}, code);

    return is_read && is_emulated(code) ? EMULATED_TRAP_NS : STEPPED_TRAP_NS;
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
size_t instructions_before_cheap_entry(const uint8_t *code, size_t bytes)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();
    size_t passed = bytes < OPCODE_BYTES || is_emulated(code) ? 0 : harmless_bytes(code, bytes);

    if (!passed || passed + OPCODE_BYTES > bytes || !is_emulated(code + passed) ||
        !returns_decode(code, bytes, 0, &decoded))
        return 0;
    return decoded.first_target > passed ? passed : 0;
}

uint64_t instructions_cheap_entry(const struct library *library, const struct function *function)
{
    uint8_t code[FUNCTION_BYTES_LIMIT];

    if (function->bytes > sizeof(code) || !library_read_code(library, function, code))
        return function->file_offset;
    return function->file_offset + instructions_before_cheap_entry(code, function->bytes);
}
