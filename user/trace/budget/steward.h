/* Keeps the probes of one JVM within their budget: it sets their limits, and takes a crew off when the kernel
 * rings to say that it is spent. It has a thread of its own, since a trap costs the JVM time until it is
 * gone. */
#pragma once

#include "trace/probes.h"

struct steward;

/* Puts the probes on. Nothing is captured until state->capturing is set, so a collection that began before
 * all of them were in place finds the tables empty. */
struct steward *steward_start(struct probes *probes, const struct process *process, double max_cpu_share,
                              GError **error);
void steward_free(struct steward *steward);

/* Whether the total of the crew's resource keeps growing, which arms the crews that wait for that. From any
 * thread. */
void steward_urge(struct steward *steward, enum crew crew, bool is_urgent);

/* What a survey has taken from the JVM, which the crews then have less of. From any thread. */
void steward_charge_delay(struct steward *steward, double seconds);
