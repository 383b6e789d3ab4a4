#pragma once

#define ARCH_NAME "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64

/* In the order in which perf writes them: ax, bx, cx, dx, si, di, bp, sp, ip, then r8 to r15. */
#define SAMPLED_REGISTER_MASK 0xff01ffULL

enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 8,
    REGISTER_BYTECODE_POINTER = 14,
    SAMPLED_REGISTERS = 17,
};

/* Slots of HotSpot's frames, in words from the frame pointer (frame_x86.hpp). */
enum {
    FRAME_BCP = -8,
    FRAME_LOCALS = -7,
    FRAME_CALL_WRAPPER = -6, /* in the call stub's frame */
    LOCALS_OVERLAP_CALLER = false,
};

enum {
    CALL_PUSHES_BYTES = 8,
    LEAF_CALL_PUSHES_BYTES = 0, /* besides, when HotSpot's code calls C directly */
    Z_INVERTS_REMAPPED = false,
};

static inline __u64 unsigned_pc(__u64 return_address)
{
    return return_address;
}

/* A pointer of generational ZGC has one remapped bit set, and its address starts above that. */
static inline __u64 z_address_above(__u64 pointer, __u64 remapped_bit)
{
    return pointer / (remapped_bit * 2);
}

#ifdef __bpf__
/* struct pt_regs */
typedef struct {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp;
} registers;

/* Counted from 0, at a function's entry. */
#define argument(regs, n)                                                                                    \
    ((n) == 0   ? (regs)->di                                                                                 \
     : (n) == 1 ? (regs)->si                                                                                 \
     : (n) == 2 ? (regs)->dx                                                                                 \
     : (n) == 3 ? (regs)->cx                                                                                 \
                : (regs)->r8)
#define PRESERVED_REGISTERS(regs)                                                                            \
    {                                                                                                        \
        (regs)->bx, (regs)->bp, (regs)->r12, (regs)->r13, (regs)->r14, (regs)->r15                           \
    }
#define fourth_of_system_call(regs) ((regs)->r10)
#define result_of(regs) ((regs)->ax)
#define pc_of(regs) ((regs)->ip)
#define frame_pointer_of(regs) ((regs)->bp)
#define return_address_of(regs) read_word((regs)->sp) /* at an entry or a return */

/* Where HotSpot's Java code keeps them. */
#define java_thread_of(regs) ((regs)->r15)
#define bytecode_pointer_of(regs) ((regs)->r13)

/* The processor keeps stores in order, and loads, and any atomic instruction is a full barrier. */
#define order_memory() barrier()
#endif
