/* Whether the finalizer queue grows, and which sites are to blame. */
#pragma once

#include "ledger/report.h"

void backlog_judge(struct jvm_report *jvm);
