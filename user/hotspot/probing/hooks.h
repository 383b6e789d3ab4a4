/* Which BPF program goes on which function of libjvm. */
#pragma once

#include "hotspot/jvm.h"
#include "trace/native_hooks.h"

/* What decides whether a hook applies. */
struct hook_terms {
    const struct settings *settings;
    const struct gc_layout *gc;
};

extern const struct native_hook HOTSPOT_NATIVE_HOOKS[];

/* Leaves out a crew that lacks a function. */
void hooks_plan(const struct jvm *jvm, const struct hook_terms *terms, struct plan *plan);

bool hooks_can_sample(const struct jvm *jvm);

/* The first function that following this collector needs and this build lacks, or NULL. */
const char *hooks_missing_for_collector(const struct jvm *jvm, const struct gc_layout *layout);
