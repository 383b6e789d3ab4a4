/* Which holders have gained the wrappers of a resource. */
#pragma once

#include "ledger/examinations.h"

/* In bytes, what the direct buffers that were gained since the first survey hold. Their size is taken from
 * the holders that still gain some, so a full cache does not blur it. 0 if there is no telling. */
double gains_capacity(const struct examinations *examinations);

/* The rank of the holder that has gained a good part of these since the first survey, or 0. */
guint gains_holder(const struct examinations *examinations, enum wrapper wrapper, double least_gain);
