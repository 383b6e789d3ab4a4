/* The life of one traced JVM. One thread drives it; nothing here is global. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "ledger/class_filter.h"
#include "ledger/ledger.h"

#define MAX_OBJECTS_DEFAULT 6000000
#define MAX_OBJECTS_LIMIT 100000000
#define MAX_CPU_PERCENT_DEFAULT 2
#define MAX_PAUSE_MS_DEFAULT 10 /* or a fifth of the pause, if that is more */
#define MAX_PAUSE_LIMIT_S 3600.0

enum survey_pace {
    SURVEYS_OFF,
    SURVEYS_EAGER, /* for someone who is waiting */
    SURVEYS_BRISK, /* the same, for a program that may end within seconds */
    SURVEYS_RARE,
};

struct tracer_options {
    uint32_t max_objects;
    double max_pause_s, max_cpu_share;         /* 0 for the default */
    const struct class_filter *chosen_classes; /* NULL without --class */
    enum survey_pace surveys;
    bool full_frames;
    bool is_frugal;           /* one of many: it starts small, and takes fewer snapshots */
    bool is_started;          /* by us, or by a program that we started */
    const char *symbols_path; /* NULL without --symbols */
    void (*on_birth)(void *context, const struct birth *birth); /* optional */
    void *context;
};

struct tracer;

/* Returns once every probe is armed. The error does not name the pid: the caller adds it. */
struct tracer *tracer_attach(pid_t pid, const struct tracer_options *options, struct ledger *ledger,
                             GError **error);

/* Removes the probes. */
void tracer_free(struct tracer *tracer);

enum detail {
    DETAIL_COUNTS,
    DETAIL_REPORT,  /* and who made them */
    DETAIL_OBJECTS, /* and each object */
};

enum tracer_progress {
    TRACER_WAITED,
    TRACER_RECORDED,  /* the ledger has a new snapshot; the first step always makes one */
    TRACER_JVM_ENDED, /* or has called exec */
};

/* Waits until something is due, for `patience_s` or a second at most, and less if `wake_fd` becomes readable.
 * Then does the work that is due. Any snapshot has this detail. */
enum tracer_progress tracer_step(struct tracer *tracer, int wake_fd, double patience_s, enum detail detail);
/* Makes the next snapshot due at once. */
void tracer_hasten(struct tracer *tracer);

/* Records a snapshot now, for a report in mid-trace. */
void tracer_snapshot(struct tracer *tracer, enum detail detail);

/* Stops capturing and records the last snapshot. May take two seconds to tell a stuck finalize() from a slow
 * one, and two for a last survey. Works after the JVM's end too; after an exec, the latest snapshot stays the
 * last. */
void tracer_finish(struct tracer *tracer, enum detail detail);
