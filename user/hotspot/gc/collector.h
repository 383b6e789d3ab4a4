/* Which collector a JVM runs, and the layout that the kernel needs to follow it. */
#pragma once

#include "hotspot/jvm.h"

bool collector_read(struct jvm *jvm, struct gc_layout *layout, GError **error);
const char *collector_name(enum collector collector);
