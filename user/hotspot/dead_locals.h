/* The locals of an interpreted frame that the collector passes over. */
#pragma once

#include "hotspot/methods.h"

/* A bit for each of the first 64 that some path to this position leaves without a reference, as the way into
 * a loop does with a variable of its body. Paths through handlers, subroutines and cases are not tried. */
uint64_t dead_locals_at(const struct jvm *jvm, struct position position);
