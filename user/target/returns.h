/* Finds a function's return instructions. A breakpoint that misses the start of an instruction would corrupt
 * the process, so nothing is found unless all of the code decodes cleanly. */
#pragma once

#include "target/library.h"

/* Appends their file offsets (uint64_t), and those of any function that it ends by jumping to. */
bool returns_find(const struct library *library, const struct function *function, GArray *offsets);

struct decoded {
    GArray *returns; /* uint64_t addresses */
    GArray *exits;   /* the addresses outside it that it jumps to */
};

/* False unless the instructions fill the code exactly, and each jump is direct and lands on one of them or
 * outside. */
bool returns_decode(const uint8_t *code, size_t bytes, uint64_t address, struct decoded *into);
