/* Checks what samples say of each class against what a survey counted of it. */
#pragma once

#include "ledger/examinations.h"

/* Lowers the snapshot's sampled tallies where they add up to more than there is, and widens their margins
 * where there may be more than they show. */
void estimates_correct(struct snapshot *snapshot, const struct sites *sites,
                       const struct examinations *examinations);
