/* Stacks as Java prints them. */
#pragma once

#include <stdio.h>

#include "ledger/snapshot.h"

/* a.b.C.m(C.java:12), not yet escaped. */
char *frame_text(const struct frame *frame);

/* The origin's stack from its `new` line outwards. */
struct stack stack_from_new(const struct origin *origin);

/* The index of the innermost frame outside the JDK, or the stack's depth if there is none. */
guint stack_first_application_frame(const struct stack *stack);

/* How many inner frames the two have in common. */
guint stack_first_difference(const struct stack *a, const struct stack *b);

/* Leaves out the middle of a long stack, but neither the application's first frames nor those that tell it
 * from each of the `others`. */
void stack_print(FILE *out, guint indent, const struct stack *stack, const struct stack *others,
                 guint other_count);
