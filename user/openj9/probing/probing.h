/* What the probes can do on a JVM, and where they go. */
#pragma once

#include "openj9/vm.h"
#include "trace/groundwork.h"

/* As a runtime's plan_probes, once the layout is read. */
void j9_plan_probes(const struct j9 *jvm, const GError *refusal, struct names *names,
                    struct groundwork *groundwork);
