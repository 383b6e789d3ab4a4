/* The processor's instructions. One file in arch/ is built. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    ARCH_PEEK_BYTES = 20
};

struct transfer {
    uint64_t from, to;
};

struct decoded {
    GArray *returns;                    /* uint64_t addresses */
    GArray *exits;                      /* the addresses outside it that it jumps to */
    GArray *tail_calls;                 /* of those jumps that have no condition */
    GArray *transfers;                  /* struct transfer: those, and its direct calls */
    uint64_t calloc_size, calloc_check; /* see returns_find_calloc_check() */
    GArray *syscall_checks;             /* see returns_find_syscall_checks() */
    unsigned syscalls, calls;
    uint64_t pushed_bytes; /* before its first call; only on x86-64 */
    uint64_t first_target; /* the lowest offset in it that it jumps to, or its length */
};

struct decoded decoded_new(void);
void decoded_clear(struct decoded *decoded);

/* False unless the instructions fill the code exactly, and each jump is direct and lands on one of them or
 * outside. */
bool arch_decode(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into);

/* For a function with no symbol, whose end is unknown: only the check of a system call that it makes at once.
 */
void arch_decode_opening(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into);

/* Up to an emulated instruction at which a function's arguments and stack are still as on its entry; or 0. */
size_t arch_bytes_before_cheap_entry(const uint8_t *code, size_t bytes);

/* By the kernel, when a breakpoint is on it. */
bool arch_is_emulated(const uint8_t *code);

/* An entry of the procedure linkage table. */
bool arch_is_linkage_stub(const uint8_t code[ARCH_PEEK_BYTES]);

/* One of the C library's small nameless helpers, which set errno or clear or tag a block. They make no
 * result. */
bool arch_is_helper(const uint8_t code[ARCH_PEEK_BYTES]);

/* As the function of musl's does that turns the kernel's result into errno. */
bool arch_tests_for_errno(const uint8_t code[ARCH_PEEK_BYTES]);

/* Of a direct jump with no condition, which may follow the nop that HotSpot puts after a call; else 0. */
uint64_t arch_jump_target(const uint8_t code[ARCH_PEEK_BYTES], uint64_t address);
