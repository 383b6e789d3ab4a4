/* Finds a function's return instructions. A breakpoint that misses the start of an instruction would corrupt
 * the process, so nothing is found unless all of the code decodes cleanly. */
#pragma once

#include "target/library.h"

/* Appends their file offsets (uint64_t), and those of any function that it ends by jumping to. */
bool returns_find(const struct library *library, const struct function *function, GArray *offsets);

/* The same for one that may end by a jump to another library's function. Those jumps are given apart. */
bool returns_find_with_tail_calls(const struct library *library, const struct function *function,
                                  GArray *returns, GArray *tail_calls);

/* The file offset of the branch on which a function tests the result of its first call, with that result in
 * rax, if the call's second argument is `size`; else 0. A branch is far cheaper to probe than a return: see
 * instructions.h. */
uint64_t returns_find_calloc_check(const struct library *library, const struct function *function,
                                   uint64_t size);

/* Appends the file offsets of the branches on which a wrapper of a system call tests its result, which is
 * then in rax. False unless it has such a branch after each call that it makes, and ends by jumping to no
 * other function. */
bool returns_find_syscall_checks(const struct library *library, const struct function *function,
                                 GArray *offsets);

/* The same for one that leaves the system call to a function with no symbol, which makes it straight away. */
bool returns_find_syscall_checks_of_callees(const struct library *library, const struct function *function,
                                            GArray *offsets);

/* Appends the file offsets of the calls and jumps by which one of musl's wrappers hands the kernel's result,
 * in rdi, to the function that sets errno. */
bool returns_find_handovers(const struct library *library, const struct function *function, GArray *offsets);

struct transfer {
    uint64_t from, to;
};

struct decoded {
    GArray *returns;                    /* uint64_t addresses */
    GArray *exits;                      /* the addresses outside it that it jumps to */
    GArray *tail_calls;                 /* of those jumps that have no condition */
    GArray *transfers;                  /* struct transfer: those, and its direct calls */
    uint64_t calloc_size, calloc_check; /* 0 unless it begins with: mov esi, size; call; test rax, rax; je */
    GArray *syscall_checks;             /* of the branch in: syscall; cmp rax, N; ja or jae */
    unsigned syscalls;
    uint64_t first_target; /* the lowest offset in it that it jumps to, or its length */
};

struct decoded decoded_new(void);
void decoded_clear(struct decoded *decoded);

/* False unless the instructions fill the code exactly, and each jump is direct and lands on one of them or
 * outside. */
bool returns_decode(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into);
