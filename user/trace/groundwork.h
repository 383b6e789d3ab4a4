/* Everything that can be learnt of a JVM, and decided about it, before the kernel is involved. */
#pragma once

#include "runtime/runtime.h"
#include "trace/native_hooks.h"
#include "trace/tracer.h"

#define NO_PROBES "no probe could be loaded"

struct groundwork {
    struct runtime *runtime;
    struct settings settings;
    struct plan plan;
    struct jvm_identity identity;
    double cpu_share;
    struct sampling sampling; /* without its counts */
};

/* With the kernel's `refusal` it plans no probe. Its strings go into `names`. Clear the groundwork whether or
 * not this fails. */
bool groundwork_lay(pid_t pid, const struct tracer_options *options, const GError *refusal,
                    struct names *names, struct groundwork *groundwork, GError **error);
void groundwork_clear(struct groundwork *groundwork);

/* For a runtime: plans the `native` source, and notes why any kind of it cannot be traced. */
void groundwork_plan_handles(struct groundwork *groundwork, const struct native_target *target,
                             struct names *names);
