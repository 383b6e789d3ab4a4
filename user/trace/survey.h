/* Everything that can be learnt of a JVM, and decided about it, before the kernel is involved. */
#pragma once

#include "hotspot/jvm.h"
#include "trace/plan.h"
#include "trace/tracer.h"

struct survey {
    struct jvm *jvm;
    struct settings settings;
    struct plan plan;
    struct jvm_identity identity;
    double cpu_share;
    struct sampling sampling; /* without its counts */
};

/* Its strings go into `names`. Clear the survey whether or not this fails. */
bool survey_take(pid_t pid, const struct tracer_options *options, struct names *names, struct survey *survey,
                 GError **error);
void survey_clear(struct survey *survey);
