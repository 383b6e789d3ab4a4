/* From the series of a report to the readings and standards of the model. */
#pragma once

#include "judge/trend.h"
#include "ledger/report.h"

#define HEAP_PATIENCE_S 20.0 /* a program's caches fill, and its batches build up, for some seconds */
#define HEAP_FLOOR_BYTES 5e5

/* For bytes of the heap, and for things that are counted one by one. */
struct standard curves_heap_standard(const struct jvm_report *jvm);
struct standard curves_count_standard(const struct jvm_report *jvm);

/* For what any reading examines. */
struct standard curves_gauge_standard(double patience_s, double floor);

/* NULL unless there is one for each moment. */
const struct level *curves_levels(const struct jvm_report *jvm, enum examiner examiner, const GArray *levels);

struct ruling curves_judge_levels(const struct jvm_report *jvm, enum examiner examiner,
                                  const struct level *levels, const struct standard *standard);
struct ruling curves_judge_total(const struct jvm_report *jvm, enum examiner examiner, enum total total,
                                 const struct standard *standard);
struct ruling curves_judge_series(const struct series *series, double since_s,
                                  const struct standard *standard);

/* Between any two surveys from this one on. */
double curves_largest_heap_rise(const struct jvm_report *jvm, guint first);

/* When the old collections began to find the heap within so many bytes a second of level, though the program
 * works on. INFINITY if they have not. */
double curves_heap_level_since_s(const struct jvm_report *jvm, double bytes_per_s);

/* The last one at or before this time, or else the first. There must be one. */
guint curves_moment_at(const struct jvm_report *jvm, enum examiner examiner, double time_s);

/* All zeroes if there is none. */
struct moment curves_last_moment(const struct jvm_report *jvm, enum examiner examiner);

static inline const struct moment *curves_moments(const struct jvm_report *jvm, enum examiner examiner)
{
    return (const struct moment *)jvm->moments[examiner]->data;
}
