/* Which BPF program goes on which function of libjvm. */
#pragma once

#include "hotspot/jvm.h"

enum {
    HOOK_SPELLINGS = 3
};

struct hook {
    const char *program;
    /* Prefixes of mangled names, newest first: the first that exists is taken, with all its overloads. */
    const char *functions[HOOK_SPELLINGS];
    bool (*applies)(const struct settings *settings); /* NULL for always */
};

/* Ends with a hook that has no program. */
extern const struct hook hooks[];
