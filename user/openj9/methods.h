/* From a method and a bytecode index to the frame that Java would print. */
#pragma once

#include "base/names.h"
#include "openj9/vm.h"

enum {
    METHOD_HAS_LINES = 0x40000,
    METHOD_IS_HIDDEN = 0x80000,
};

/* A J9MethodDebugInfo. */
struct debug_header {
    int32_t variables; /* odd if the rest follows; else the distance to another header */
    uint32_t
        lines; /* the count, above one bit; unless that is set, 15 bits of it and then the table's bytes */
    uint32_t variable_count;
};

struct position {
    uint64_t method;
    uint32_t index;
};

/* NULL if the method is unreadable. */
const struct frame *j9_method_frame(const struct j9 *jvm, struct names *names, struct position position);

/* Whether this very class declares a method of this name, among its first thousand. */
bool j9_declares_method(const struct j9 *jvm, uint64_t klass, const char *name);
