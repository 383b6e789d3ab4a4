/* Gives every verdict. It reads only what a capture stores, so a recorded trace can be judged again. */
#pragma once

#include "ledger/report.h"

/* Sets the verdicts and the growth of the JVM's sites, holders and accounts, and ranks its
 * holders. */
void judge_jvm(struct jvm_report *jvm);
