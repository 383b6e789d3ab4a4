/* Everything that can be learnt of a JVM, and decided about it, before the kernel is involved. The runtime's
 * folder provides it. */
#pragma once

#include "hotspot/jvm.h"
#include "trace/plan.h"
#include "trace/tracer.h"

struct groundwork {
    struct jvm *jvm;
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
