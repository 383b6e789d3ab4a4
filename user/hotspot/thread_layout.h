/* Where threads keep their names, their allocation buffers, and the frames of a parked virtual thread. */
#pragma once

#include "hotspot/jvm.h"

/* Needs the layout of classes. What it does not find fails vm_check. */
void thread_layout_read(struct jvm *jvm);
