/* Which holders have gained the wrappers of a resource. */
#pragma once

#include "ledger/examinations.h"
#include "ledger/series.h"

/* At each survey, the direct memory of those holders in which it has kept rising or falling, so that no cache
 * or queue beside them blurs it. */
struct series gains_capacity(const struct examinations *examinations);

/* The rank of the holder that has gained a good part of these since the first survey, or 0. */
guint gains_holder(const struct examinations *examinations, enum wrapper wrapper, double least_gain);
