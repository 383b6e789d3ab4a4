#pragma once

#define ARCH_NAME "arm64"
#define ARCH_ELF_MACHINE EM_AARCH64

/* In the order in which perf writes them: x0 to x30, sp, pc. */
#define SAMPLED_REGISTER_MASK 0x1ffffffffULL

enum {
    REGISTER_BYTECODE_POINTER = 22,
    REGISTER_FP = 29,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    SAMPLED_REGISTERS = 33,
};

/* Slots of HotSpot's frames, in words from the frame pointer (frame_aarch64.hpp). */
enum {
    FRAME_BCP = -9,
    FRAME_LOCALS = -8,
    FRAME_CALL_WRAPPER = -8,      /* in the call stub's frame */
    LOCALS_OVERLAP_CALLER = true, /* whose stack pointer leaves room for its deepest expression */
};

enum {
    CALL_PUSHES_BYTES = 0,
    LEAF_CALL_PUSHES_BYTES = 16, /* besides, when HotSpot's code calls C directly */
    Z_INVERTS_REMAPPED = true,
    ADDRESS_BITS = 48, /* a program gets more only by asking, and HotSpot does not */
    Z_ADDRESS_SHIFT = 16,
};

/* Pointer authentication keeps a signature above the address. */
static inline __u64 unsigned_pc(__u64 return_address)
{
    return return_address & ((1ULL << ADDRESS_BITS) - 1);
}

static inline __u64 z_address_above(__u64 pointer, __attribute__((unused)) __u64 remapped_bit)
{
    return pointer >> Z_ADDRESS_SHIFT;
}

#ifdef __bpf__
/* struct user_pt_regs */
typedef struct {
    __u64 x[31], sp, pc;
} registers;

/* Counted from 0, at a function's entry. */
#define argument(regs, n) ((regs)->x[n])
#define PRESERVED_REGISTERS(regs)                                                                            \
    {                                                                                                        \
        (regs)->x[19], (regs)->x[20], (regs)->x[21], (regs)->x[22], (regs)->x[23], (regs)->x[24],            \
            (regs)->x[25], (regs)->x[26], (regs)->x[27], (regs)->x[28]                                       \
    }
#define fourth_of_system_call(regs) ((regs)->x[3])
#define result_of(regs) ((regs)->x[0])
#define pc_of(regs) ((regs)->pc)
#define frame_pointer_of(regs) ((regs)->x[REGISTER_FP])
#define return_address_of(regs) unsigned_pc((regs)->x[30]) /* at an entry or a return */

/* Where HotSpot's Java code keeps them. */
#define java_thread_of(regs) ((regs)->x[28])
#define bytecode_pointer_of(regs) ((regs)->x[REGISTER_BYTECODE_POINTER])

/* BPF has no fence, and an atomic addition whose result is not used orders nothing here. An exchange orders
 * everything, wherever it goes. */
static inline __attribute__((always_inline)) void order_memory(void)
{
    volatile __u64 nowhere = 0;

    __sync_lock_test_and_set(&nowhere, 0);
}
#endif
