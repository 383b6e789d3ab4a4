/* Stacks as Java prints them, with a `>` in the indent before the first frame outside the JDK. */
#pragma once

#include <stdio.h>

#include "ledger/lines.h"

/* a.b.C.m(C.java:12), not yet escaped. */
char *frame_text(const struct frame *frame);

/* On one line, so that it can be searched for and clicked. */
void frame_print(FILE *out, guint indent, const char *prefix, const struct frame *frame);

/* Only the top frame, and this many from the first one outside the JDK. */
void stack_print_briefly(FILE *out, guint indent, const struct stack *stack, guint frames);

/* Leaves out the middle of a long stack, but neither the application's first frames nor those that tell it
 * from each of the `others`. */
void stack_print(FILE *out, guint indent, const struct stack *stack, const struct stack *others,
                 guint other_count);
