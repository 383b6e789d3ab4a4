/* The BPF object that bpf/hotspot/ builds. */
#pragma once

#include "trace/plan.h"

/* `layout` is a struct hotspot_layout. */
struct probe_object hotspot_object_open(const struct settings *settings, const void *layout);
