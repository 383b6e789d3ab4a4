/* Plain data from which every output is a pure function. Names, frames and origins are borrowed: a report
 * must not outlive the ledgers that it was made from, but stays as it is while they go on recording. */
#pragma once

#include "ledger/class_filter.h"
#include "ledger/history.h"
#include "ledger/trend.h"

/* Most suspicious first. */
enum verdict {
    VERDICT_BACKLOG,
    VERDICT_LEAK,
    VERDICT_UNCONFIRMED,
    VERDICT_OK,
};

struct site_report {
    const struct origin *origin;
    int index;   /* in the ledger */
    bool folded; /* see struct site */
    struct tally tally;
    enum verdict verdict;
    bool blocker;        /* it made the object that the finalizer thread is stuck in */
    uint64_t waiting;    /* the queued objects, less the one inside finalize() */
    double growth_share; /* of the queue's growth, 0 to 1 */
    GArray *objects;     /* struct tracked_object; NULL if there are none, or they are not listed */
};

struct queue_report {
    double read_at_s; /* negative if never */
    uint64_t length;
    struct trend trend;
    struct series series;
    GArray *untracked; /* struct class_count, largest first */
    uint64_t untracked_total;
    struct finalizer_thread thread;
    const struct origin *finalizing_origin; /* of the object in finalize(); NULL if unknown */
};

struct jvm_report {
    struct jvm_identity identity;
    double duration_s;
    uint64_t collections, old_collections;
    bool jvm_ended, objects_listed;
    struct queue_report queue;
    uint64_t lost[LOSS_COUNT];
    GArray *sites; /* struct site_report, most suspicious first */

    /* These count the sites that the class filter hides too. */
    struct tally total;
    uint64_t folded_objects;
    guint hidden_sites, hidden_suspects;
    GArray *classes;         /* struct class_count of created objects, largest first */
    GArray *unmatched_globs; /* struct unmatched_glob */
};

struct report {
    GArray *jvms; /* struct jvm_report */
};

struct report *report_new(void);
void report_free(struct report *report);

/* Judges the ledger's JVM as of its latest snapshot. The result is valid until the next call. */
const struct jvm_report *report_add_jvm(struct report *report, const struct ledger *ledger,
                                        const struct class_filter *filter);

/* A stuck or growing finalizer queue counts, even if no site can be named for it. */
bool report_has_suspect(const struct report *report);

bool verdict_is_suspect(enum verdict verdict);
