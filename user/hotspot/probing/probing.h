/* What the probes can do on a JVM, and where they go. */
#pragma once

#include "hotspot/jvm.h"
#include "trace/groundwork.h"

/* As a runtime's plan_probes, once the layout is read. */
void probing_plan(struct jvm *jvm, const struct tracer_options *options, const GError *refusal,
                  struct names *names, struct groundwork *groundwork);
