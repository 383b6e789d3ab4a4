/* Frames that tell what a stack is doing. */
#pragma once

#include "base/names.h"

/* A NULL method is any. */
struct sign {
    const char *class_prefix, *method;
};

bool stack_has_any(const struct stack *stack, const struct sign *signs, size_t count);

#define HAS_ANY(stack, signs) stack_has_any(stack, signs, G_N_ELEMENTS(signs))

/* Whether this is a thread that releases what the program has lost hold of. */
bool stack_cleans_up(const struct stack *stack);
