/* From a method and a bytecode index to the frame that Java would print. */
#pragma once

#include "base/names.h"
#include "hotspot/jvm.h"

struct position {
    uint64_t method;
    int bci;
};

bool method_is_native(const struct jvm *jvm, uint64_t method);
bool method_is_of_package(const struct jvm *jvm, uint64_t method, const char *prefix);
uint32_t method_parameter_words(const struct jvm *jvm, uint64_t method);

/* Whether this very class declares a method of this name, among its first thousand. */
bool method_is_declared(const struct jvm *jvm, uint64_t klass, const char *name);

/* NULL if the method is unreadable. */
const struct frame *method_frame(const struct jvm *jvm, struct names *names, struct position position);

/* Such as "(I)V", to be freed; NULL if it is unreadable. */
char *method_signature(const struct jvm *jvm, uint64_t method);

/* Whether the method of an interpreted frame is the one that the walk saw. */
bool method_is_still_there(const struct jvm *jvm, const struct raw_frame *raw);
