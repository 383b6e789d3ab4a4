/* Which frames are the reader's own, and which a library's. No verdict depends on it. */
#pragma once

#include "ledger/report.h"

/* The index of the innermost frame in a package of --app. Failing that, of the innermost one under the main
 * class's root, and then of the innermost that is neither the JDK's nor a well-known library's. The stack's
 * depth if there is none. `jvm` may be NULL. */
guint stack_own_frame(const struct jvm_report *jvm, const struct stack *stack);

/* That frame, or else the first one outside the JDK. */
guint stack_marked_frame(const struct jvm_report *jvm, const struct stack *stack);

/* As stack_from_line(), but from the reader's own frame if there is one. */
struct stack stack_from_own(const struct jvm_report *jvm, const struct origin *origin);

/* The first frame of that; NULL if the stack is empty. */
const struct frame *origin_own_frame(const struct jvm_report *jvm, const struct origin *origin);

bool is_library_class(const char *class_name);

/* Whether both are under one root, such as com.acme or org.apache.kafka. */
bool classes_share_root(const char *a, const char *b);
