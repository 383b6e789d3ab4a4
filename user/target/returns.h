/* Finds a function's return instructions. A breakpoint that misses the start of an instruction would corrupt
 * the process, so nothing is found unless all of the code decodes cleanly. */
#pragma once

#include "target/library.h"

/* Appends their file offsets (uint64_t), and those of any function that it ends by jumping to. */
bool returns_find(const struct library *library, const struct function *function, GArray *offsets);

/* The same for one that may end by a jump to another library's function. Those jumps are given apart. */
bool returns_find_with_tail_calls(const struct library *library, const struct function *function,
                                  GArray *returns, GArray *tail_calls);

/* The file offset of the branch on which a function tests the result of its first call, with that result
 * still in its register, if the call's second argument is `size`; else 0. A branch is far cheaper to probe
 * than a return: see instructions.h. */
uint64_t returns_find_calloc_check(const struct library *library, const struct function *function,
                                   uint64_t size);

/* Appends the file offsets of the branches on which a wrapper of a system call tests its result, which is
 * then in its register. False unless it has such a branch after each call that it makes, and ends by jumping
 * to no other function. */
bool returns_find_syscall_checks(const struct library *library, const struct function *function,
                                 GArray *offsets);

/* The same for one that leaves the system call to a function with no symbol, which makes it straight away. */
bool returns_find_syscall_checks_of_callees(const struct library *library, const struct function *function,
                                            GArray *offsets);

/* Appends the file offsets of the calls and jumps by which one of musl's wrappers hands the kernel's result,
 * as the first argument, to the function that sets errno. */
bool returns_find_handovers(const struct library *library, const struct function *function, GArray *offsets);
