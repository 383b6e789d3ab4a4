/* Which holders leak, and which lines feed them. */
#pragma once

#include "judge/trend.h"
#include "ledger/report.h"

#define CROWDED_SHARE 0.8 /* of a limit: a cache that takes it there is too large */

/* With fewer, a holder cannot overrule what collections show. */
enum {
    DECIDING_SURVEYS = 6
};

/* Also gives each site its holder. */
void holders_judge(struct jvm_report *jvm);

/* By this standard, and with the doubt that it is a cache. */
struct ruling holder_ruling(const struct jvm_report *jvm, const struct holder *holder,
                            struct standard standard);

/* Gives it that verdict, and blames the lines that feed it: those whose ages fit the growth, unless
 * `all_fit`. */
void holder_sentence(struct jvm_report *jvm, guint rank, const struct ruling *ruling, bool all_fit);

/* Whether it will drop entries by itself, and has room to do so. */
bool holder_is_cache(const struct jvm_report *jvm, const struct holder *holder, double rise_bytes);
