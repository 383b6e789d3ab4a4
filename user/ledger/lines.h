/* Which line of the program a site belongs to. */
#pragma once

#include "ledger/snapshot.h"

/* The origin's stack from its `new` line outwards. */
struct stack stack_from_new(const struct origin *origin);

/* The same from its first frame outside the JDK, if it has one: the line that someone can fix. */
struct stack stack_from_line(const struct origin *origin);

/* The index of the innermost frame outside the JDK, or the stack's depth if there is none. */
guint stack_first_application_frame(const struct stack *stack);

/* The outermost frame at which a library's pool lends something out, or NULL. */
const struct frame *origin_pool_frame(const struct origin *origin);

/* Whether it was made in a native method from outside the JDK. */
bool origin_is_jni_call(const struct origin *origin);

/* OpenJ9 allocates through its port library. */
bool origin_is_jvm_malloc(const struct origin *origin);

/* Who would release what it made. */
enum party origin_party(const struct origin *origin);

/* How many inner frames the two have in common. */
guint stack_first_difference(const struct stack *a, const struct stack *b);

/* An arbitrary order in which stacks with the same inner frames are neighbours. */
int stack_compare(const struct stack *a, const struct stack *b);
