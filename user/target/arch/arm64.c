/* Every instruction has four bytes, and only the branches matter. The kernel emulates `ret`, so results are
 * read there, and no cheaper place is sought. */
#include "target/arch.h"

#define RET 0xd65f03c0U
#define NOP 0xd503201fU
#define BTI_C 0xd503245fU
#define PACIASP 0xd503233fU
#define STP_PUSHING 0xa98003e0U
#define SUB_SP 0xd10003ffU
#define BR_X17 0xd61f0220U
#define CMN_X0_4096 0xb140041fU

enum {
    INSTRUCTION_BYTES = 4,
    STUB_INSTRUCTIONS = 4,
};

enum branching {
    JUMPS,
    CALLS,
    MAY_JUMP,
};

/* Those with a target of their own, which is a signed field that counts instructions. */
static const struct branch {
    uint32_t mask, opcode;
    unsigned shift, bits;
    enum branching kind;
} BRANCHES[] = {
    {0xfc000000, 0x14000000, 0, 26, JUMPS},    /* b */
    {0xfc000000, 0x94000000, 0, 26, CALLS},    /* bl */
    {0xff000000, 0x54000000, 5, 19, MAY_JUMP}, /* b.cond */
    {0x7e000000, 0x34000000, 5, 19, MAY_JUMP}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, 5, 14, MAY_JUMP}, /* tbz, tbnz */
};

static uint32_t instruction_at(const uint8_t *code, size_t index)
{
    uint32_t instruction;

    memcpy(&instruction, code + index * INSTRUCTION_BYTES, sizeof(instruction));
    return instruction;
}

static const struct branch *branch_of(uint32_t instruction)
{
    for (const struct branch *branch = BRANCHES; branch < BRANCHES + G_N_ELEMENTS(BRANCHES); branch++) {
        if ((instruction & branch->mask) == branch->opcode)
            return branch;
    }
    return NULL;
}

static uint64_t target_of(const struct branch *branch, uint32_t instruction, uint64_t address)
{
    uint64_t sign = UINT64_C(1) << (branch->bits - 1), field = instruction >> branch->shift & (2 * sign - 1);

    return address + ((field ^ sign) - sign) * INSTRUCTION_BYTES;
}

/* br and ret, and their forms that check a signature. The kernel cannot probe those. */
static bool jumps_by_register(uint32_t instruction)
{
    return (instruction & 0xfe200000) == 0xd6000000;
}

bool arch_decode(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into)
{
    for (size_t i = 0; i < bytes / INSTRUCTION_BYTES; i++) {
        uint32_t instruction = instruction_at(code, i);
        const struct branch *branch = branch_of(instruction);
        uint64_t at = address + i * INSTRUCTION_BYTES,
                 target = branch ? target_of(branch, instruction, at) : address;

        if (instruction == RET)
            g_array_append_val(into->returns, at);
        else if (jumps_by_register(instruction))
            return false;
        if (!branch || target - address < bytes)
            continue;
        if (branch->kind != MAY_JUMP)
            g_array_append_vals(into->transfers, &(struct transfer){at, target}, 1);
        if (branch->kind != CALLS)
            g_array_append_val(into->exits, target);
        if (branch->kind == JUMPS)
            g_array_append_val(into->tail_calls, at);
    }
    return bytes && bytes % INSTRUCTION_BYTES == 0 && address % INSTRUCTION_BYTES == 0;
}

void arch_decode_opening(G_GNUC_UNUSED const uint8_t *code, G_GNUC_UNUSED size_t bytes,
                         G_GNUC_UNUSED uint64_t address, G_GNUC_UNUSED struct decoded *into)
{
}

size_t arch_bytes_before_cheap_entry(G_GNUC_UNUSED const uint8_t *code, G_GNUC_UNUSED size_t bytes)
{
    return 0;
}

bool arch_is_emulated(const uint8_t *code)
{
    uint32_t instruction = instruction_at(code, 0);

    return instruction == RET || branch_of(instruction) ||
           (instruction & 0x1f000000) == 0x10000000; /* adr, adrp */
}

/* (bti c) adrp; ldr; add; br x17 */
bool arch_is_linkage_stub(const uint8_t code[ARCH_PEEK_BYTES])
{
    return instruction_at(code, STUB_INSTRUCTIONS - 1 + (instruction_at(code, 0) == BTI_C)) == BR_X17;
}

/* They build no frame. */
bool arch_is_helper(const uint8_t code[ARCH_PEEK_BYTES])
{
    for (size_t i = 0; i < ARCH_PEEK_BYTES / INSTRUCTION_BYTES; i++) {
        uint32_t instruction = instruction_at(code, i);

        if (instruction == PACIASP || (instruction & 0xffc003e0) == STP_PUSHING ||
            (instruction & 0xff8003ff) == SUB_SP)
            return false;
    }
    return !arch_is_linkage_stub(code);
}

bool arch_tests_for_errno(const uint8_t code[ARCH_PEEK_BYTES])
{
    return instruction_at(code, instruction_at(code, 0) == BTI_C) == CMN_X0_4096;
}

uint64_t arch_jump_target(const uint8_t code[ARCH_PEEK_BYTES], uint64_t address)
{
    size_t index = instruction_at(code, 0) == NOP ? 3 : 0; /* two moves follow HotSpot's */
    const struct branch *branch = branch_of(instruction_at(code, index));

    return branch && branch->kind == JUMPS
               ? target_of(branch, instruction_at(code, index), address + index * INSTRUCTION_BYTES)
               : 0;
}
