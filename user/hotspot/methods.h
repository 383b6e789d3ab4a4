/* From a method and a bytecode index to the frame that Java would print. */
#pragma once

#include "base/names.h"
#include "hotspot/jvm.h"

struct position {
    uint64_t method;
    int bci;
};

struct method_frame {
    const struct frame *frame;
    bool hidden; /* Throwable leaves it out */
};

bool method_is_native(const struct jvm *jvm, uint64_t method);

/* The frame is NULL if the method is unreadable. */
struct method_frame method_frame(const struct jvm *jvm, struct names *names, struct position position);
