/* What a breakpoint costs. The kernel emulates a few instructions, such as branches. Any other it has to
 * single-step, which takes ten times as long. */
#pragma once

#include "target/library.h"

uint32_t instruction_trap_ns(const struct library *library, uint64_t file_offset);

/* The file offset of the cheapest place at which a function's arguments and stack are as on its entry. */
uint64_t instructions_cheap_entry(const struct library *library, const struct function *function);

/* What a simple function has on the stack as it makes its first call, its return address aside. */
uint32_t instructions_pushed_bytes(const struct library *library, const struct function *function);
