/* A test's leak stops growing when the next test begins. So a JVM that we saw from its start to its end is
 * also judged by what its tests left behind. */
#pragma once

#include "ledger/report.h"

#define BRIEF_LIFE_S 4.0 /* too short for several surveys, so only what it left counts */

void leftovers_judge(struct jvm_report *jvm);

/* Whether it ended with much that grew too briefly, or was examined too late, to be judged. */
bool leftovers_are_in_doubt(const struct jvm_report *jvm);
