/* From a pc in compiled code to the methods that are inlined there. */
#pragma once

#include "hotspot/methods.h"
#include "runtime/symboliser.h"

/* What the offsets of its pcs count from. */
uint64_t nmethod_code(const struct jvm *jvm, uint64_t nmethod);

/* Fills `positions`, innermost first, and returns their number; 0 if they are unreadable. Debug information
 * exists only at calls and safepoints: with `guessed`, that of the next one is accepted, and noted there. */
size_t nmethod_positions(const struct jvm *jvm, uint64_t nmethod, uint64_t pc, bool *guessed,
                         struct position positions[INLINE_DEPTH_LIMIT]);

/* Graal gives an allocation the position of the side effect before it, which may be in another inlined
 * method. */
bool nmethod_is_graals(const struct jvm *jvm, uint64_t nmethod);

/* Whether a thread may still run it, even if none may enter it. Every method in it is then still loaded. */
bool nmethod_is_alive(const struct jvm *jvm, uint64_t nmethod);
