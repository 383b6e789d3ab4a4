/* The probes of the `native` source, in libjvm, libzip and the C library. */
#pragma once

#include "hotspot/jvm.h"
#include "trace/plan.h"

/* Plans all of this kind's probes, or none and says why. */
bool native_hooks_plan(const struct jvm *jvm, enum handle_space space, bool native_frames, struct plan *plan,
                       GError **error);
