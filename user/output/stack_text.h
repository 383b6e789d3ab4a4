/* Stacks as Java prints them. */
#pragma once

#include <stdio.h>

#include "ledger/lines.h"

/* a.b.C.m(C.java:12), not yet escaped. */
char *frame_text(const struct frame *frame);

/* Leaves out the middle of a long stack, but neither the application's first frames nor those that tell it
 * from each of the `others`. */
void stack_print(FILE *out, guint indent, const struct stack *stack, const struct stack *others,
                 guint other_count);
