/* Stacks as Java prints them, with a `>` in the indent before stack_marked_frame(). */
#pragma once

#include <stdio.h>

#include "ledger/lines.h"
#include "ledger/own_code.h"

/* a.b.C.m(C.java:12), not yet escaped. */
char *frame_text(const struct frame *frame);

/* On one line, so that it can be searched for and clicked. */
void frame_print(FILE *out, guint indent, const char *prefix, const struct frame *frame);

/* Only the top frame, this many from the marked one, and those that could be the reader's own instead. */
void stack_print_own_part(FILE *out, guint indent, const struct jvm_report *jvm, const struct stack *stack,
                          guint frames);

/* Leaves out the middle of a long stack, but not the reader's own frames, the first of each package root, or
 * those that tell it from each of the `others`. */
void stack_print(FILE *out, guint indent, const struct jvm_report *jvm, const struct stack *stack,
                 const struct stack *others, guint other_count);
