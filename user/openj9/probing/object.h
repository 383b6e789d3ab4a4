/* The BPF object that bpf/openj9/ builds. */
#pragma once

#include "trace/plan.h"

/* `layout` is a struct openj9_layout. */
struct probe_object openj9_object_open(const struct settings *settings, const void *layout);
