/* What a JVM did for tests, as their frameworks' frames show. */
#pragma once

#include "ledger/report.h"

bool stack_runs_a_test(const struct stack *stack);

/* Then all that it does is for them, on whatever thread. */
bool tests_have_the_jvm(const struct jvm_report *jvm);

/* Not a fixture. `is_all_tests` is tests_have_the_jvm(). */
bool tests_made(const struct site_report *site, bool is_all_tests);

/* Most of this holder. */
bool tests_feed(const struct jvm_report *jvm, guint rank);

/* Whether this holder of a JVM that has ended is a fixture, or the local variable of a test. */
bool tests_may_keep(const struct jvm_report *jvm, guint rank);
