/* What a handle's stack says beyond its line. */
#pragma once

#include "bpf/contract.h"
#include "ledger/snapshot.h"

/* Whether what it acquires is counted elsewhere, or bounded by the program's own size. */
bool stack_is_no_site(enum handle_kind kind, const struct stack *stack);

bool stack_asks_unsafe(const struct stack *stack);
bool stack_makes_direct_buffer(const struct stack *stack);
