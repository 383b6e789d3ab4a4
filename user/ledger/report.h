/* Plain data from which every output is a pure function. Names, frames and origins are borrowed: a report
 * must not outlive the ledgers that it was made from, but stays as it is while they go on recording. */
#pragma once

#include "ledger/class_filter.h"
#include "ledger/heap_survey.h"
#include "ledger/history.h"
#include "ledger/trend.h"

#define LATEST_UNIX_MS (INT64_MAX / 1000000) /* pprof counts nanoseconds */

/* Why a site is `unconfirmed`. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NO_OLD_COLLECTION,
    DOUBT_FEW_COLLECTIONS,
    DOUBT_FEW_SAMPLES,
    DOUBT_TOTAL_NOT_GROWING, /* it may only be replacing objects older than the attach */
    DOUBT_UNSTEADY,          /* it rises in steps, or is regaining what it once held */
    DOUBT_RIVAL,             /* another site explains the total's growth as well */
    DOUBT_NOT_FOLLOWED,
    DOUBT_RELEASES_MISSED,
};

struct growth {
    double bytes_per_s, objects_per_s;
};

struct site_report {
    const struct origin *origin;
    int index;   /* in the ledger */
    bool folded; /* see struct site */
    struct tally tally;
    enum verdict verdict;
    enum doubt doubt;
    struct growth growth;          /* 0 if `ok` */
    uint64_t collections_survived; /* by its oldest object */
    const struct origin *owner; /* of a native site: the finalizable objects that hold its handles, or NULL */
    guint finding;              /* counted from 1 */
    bool blocker;               /* it made the object that the finalizer thread is stuck in */
    uint64_t waiting;           /* the queued objects, less the one inside finalize() */
    double growth_share;        /* of the queue's growth, 0 to 1 */
    struct series live_bytes, queued; /* over time; empty for a site that never held much */
    GArray *objects;      /* struct tracked_object; NULL if there are none, or they are not listed */
    GArray *makers;       /* struct maker, largest first; NULL if there are none */
    GArray *constructors; /* struct constructor_count, most called first; NULL if there are none */
};

struct finding {
    struct site_report sum; /* its leading site, with the counts and growth of all */
    GPtrArray *sites;       /* struct site_report, in their rank */
    struct tally handles;   /* of the native sites that these own */
};

struct heap_report {
    uint64_t used_bytes, floor_bytes; /* see struct heap_reading */
    double growth_bytes_per_s;        /* of the floor; 0 unless it keeps rising */
};

struct queue_report {
    double read_at_s; /* negative if never */
    uint64_t length;
    bool predates_collection;
    struct trend trend;
    struct series series;
    GArray *untracked; /* struct class_count, largest first */
    uint64_t untracked_total;
    struct finalizer_thread thread;
    const struct origin *finalizing_origin; /* of the object in finalize(); NULL if unknown */
};

struct jvm_report {
    struct jvm_identity identity;
    double duration_s; /* by the wall clock; see jvm_running_s() */
    struct stoppage stoppage;
    uint64_t collections, old_collections;
    struct series collection_series, old_collection_series; /* running counts */
    GArray *dumps; /* struct heap_dump, oldest first; `site` in its objects is a site_report's `index` */
    bool jvm_ended, called_exec, objects_listed;
    struct queue_report queue;
    struct heap_report heap;
    struct heap_survey *survey; /* the latest whole one, or NULL */
    bool is_untraced;           /* there is only its identity and the survey; a dump's has no pid */
    struct native_reading native;
    struct sampling sampling;
    bool filtered; /* by --class */
    uint64_t lost[LOSS_COUNT];
    GArray *sites;    /* struct site_report, most suspicious first */
    GArray *findings; /* struct finding: the blocker, then as the sites, but tiny backlogs after leaks */

    /* These count the sites that the class filter hides too. */
    struct tally total;
    uint64_t folded_objects;
    guint hidden_sites, hidden_suspects;
    GArray *classes;         /* struct class_count of created objects, largest first */
    GArray *unmatched_globs; /* struct unmatched_glob */
};

struct report {
    GArray *jvms;         /* struct jvm_report */
    GPtrArray *keepsakes; /* NULL, or what must live as long as the report does */
};

struct report *report_new(void);
void report_free(struct report *report);

/* Judges the ledger's JVM as of its latest snapshot. The result is valid until the next call. */
const struct jvm_report *report_add_jvm(struct report *report, const struct ledger *ledger,
                                        const struct class_filter *filter);

/* Takes over the survey. */
void report_add_survey(struct report *report, struct jvm_identity identity, struct heap_survey *survey);

/* Works out what a capture does not store of a JVM that was judged before. */
void report_restore_jvm(struct jvm_report *jvm, const struct class_filter *filter);

/* A stuck or growing finalizer queue counts, even if no site can be named for it. */
bool jvm_has_suspect(const struct jvm_report *jvm);
bool report_has_suspect(const struct report *report);

/* The time that its series, ages and rates count in: the duration, less the stops. */
double jvm_running_s(const struct jvm_report *jvm);
bool jvm_never_ran(const struct jvm_report *jvm);

/* Whether breaks in following collections came too often for objects to be judged between them. */
bool jvm_kept_losing_track(const struct jvm_report *jvm);

/* Why no leak in its heap could have been found, or NULL. */
const char *jvm_blind_because(const struct jvm_report *jvm);

bool verdict_is_suspect(enum verdict verdict);

/* Negative if the heap is not growing, or its limit is unknown. */
double seconds_until_full(const struct jvm_report *jvm, double bytes_per_s);

/* For a site that grows: the same for its own limit, which is the heap unless it is native. */
double seconds_until_limit(const struct jvm_report *jvm, const struct site_report *site);

/* Whether some of its streams or descriptors were left to a Cleaner or finalizer. Memory may have no close().
 */
bool forgets_to_close(const struct origin *origin, const struct tally *tally);

/* Too few samples for a small leak to show, or much allocation that none stands for. */
bool sampling_is_scarce(const struct sampling *sampling);
bool sampling_misses_much(const struct sampling *sampling);
