/* Which BPF program goes on which function of libjvm. */
#pragma once

#include "hotspot/jvm.h"

enum {
    HOOK_SPELLINGS = 3,
    OVERLOAD_LIMIT = 8,
};

struct hook {
    const char *program;
    /* Prefixes of mangled names, newest first: the first that exists is taken, with all its overloads. */
    const char *functions[HOOK_SPELLINGS];
    bool (*applies)(const struct settings *settings); /* NULL for always */
};

/* Ends with a hook that has no program. */
extern const struct hook hooks[];

size_t hook_functions(const struct jvm *jvm, const struct hook *hook, struct function found[OVERLOAD_LIMIT]);
bool hook_exists(const struct jvm *jvm, const char *program);

/* The first function that following this collector needs and this build lacks, or NULL. */
const char *hooks_missing_for_collector(const struct jvm *jvm, const struct gc_layout *layout);

/* Whether it only leads to another probed function, so that probing it would make each allocation trap twice.
 */
bool hook_function_is_wrapper(const struct jvm *jvm, const struct hook *hook,
                              const struct function *function);
