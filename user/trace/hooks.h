/* Which BPF program goes on which function of libjvm. */
#pragma once

#include "hotspot/jvm.h"
#include "trace/plan.h"

/* A function that is missing fails vm_check. */
void hooks_plan(struct jvm *jvm, const struct settings *settings, struct plan *plan);

bool hook_exists(const struct jvm *jvm, const char *program);

/* The first function that following this collector needs and this build lacks, or NULL. */
const char *hooks_missing_for_collector(const struct jvm *jvm, const struct gc_layout *layout);
