/* The JDK's own account of its direct buffers, in java.nio.Bits. */
#pragma once

#include "hotspot/heap.h"

/* Leaves them as they are until the JDK has made a direct buffer. */
void direct_buffers_read(struct jvm *jvm, struct heap *heap, struct direct_buffers *buffers);
