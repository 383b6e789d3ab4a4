/* Plain data from which every output is a pure function. Names, frames and origins are borrowed: a report
 * must not outlive the ledgers that it was made from, but stays as it is while they go on recording. */
#pragma once

#include "ledger/class_filter.h"
#include "ledger/history.h"

#define LATEST_UNIX_MS (INT64_MAX / 1000000) /* pprof counts nanoseconds */

/* That can show a leak. */
enum {
    FEWEST_EXAMINATIONS = 4
};

enum direction {
    TREND_UNKNOWN, /* never read, or not for long enough */
    TREND_EMPTY,
    TREND_SHRINKING,
    TREND_LEVEL, /* no lasting growth */
    TREND_GROWING,
};

/* Of the finalizer queue. */
struct trend {
    enum direction direction;
    double per_second;
    double since_s; /* where the growth began */
    uint64_t rise;  /* since then; 0 unless growing */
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
    uint64_t looks;             /* of the queue's, those that found one of its objects */
    double finalizer_share;     /* of its thread's time, if that is why it is a backlog; else 0 */
    guint holder;               /* that it feeds, or that has most of its objects; counted from 1, or 0 */
    struct series live_bytes, queued; /* over time; empty for a site that never held much */
    struct series left_open;          /* see judge/shifts.h */
    GArray *levels[EXAMINERS];        /* struct level, at each of the JVM's moments; NULL if all are empty */
    GArray *keepings;                 /* struct keeping; NULL if there are none */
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
    uint64_t used_bytes, floor_bytes; /* for these three, see struct heap_reading */
    double ran_out_at_s;
    double growth_bytes_per_s; /* of the leaking holders, or else of the whole; 0 unless it keeps rising */
};

/* What the judge makes of a gauged account's own curve. */
struct account_ruling {
    enum verdict verdict;
    enum doubt doubt;
    double growth_per_s, metaspace_per_s; /* 0 if `ok`; the second only of classes */
    double growing_s;
    double loaders_per_s;   /* of classes, if their loaders are what stays */
    bool awaits_collection; /* what grows was dropped, and lies in the old generation */
    guint holder;           /* of its wrappers, counted from 1, or 0 */
};

struct queue_report {
    double read_at_s; /* negative if never */
    uint64_t length;
    bool predates_collection;
    struct trend trend;
    struct series series;
    struct series finalized; /* running count of tracked objects */
    uint64_t looks;          /* the latest that found the thread in a finalize() */
    GArray *looked_at;       /* struct class_count of those, largest first */
    GArray *untracked;       /* struct class_count, largest first */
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
    struct heap_survey *survey;     /* the latest whole one, or NULL */
    const char *unsurveyed_because; /* why the latest attempt failed, or NULL */
    GArray *moments[EXAMINERS];     /* struct moment */
    struct totals totals;
    struct gauge_reading gauges;
    struct account_ruling accounts[ACCOUNTS];
    bool is_untraced; /* there is only its identity and the survey; a dump's has no pid */
    struct native_reading native;
    struct sampling sampling;
    bool filtered;            /* by --class */
    const char *app_packages; /* of --app, with commas between them; or NULL */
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
    guint refused_jvms;   /* that were wanted, but could not be traced */
    bool is_cut_short;    /* the command that starts its JVMs ran on */
    GPtrArray *keepsakes; /* NULL, or what must live as long as the report does */
};

struct report *report_new(void);
void report_free(struct report *report);

/* Judges the ledger's JVM as of its latest snapshot. The result is valid until the next call. */
const struct jvm_report *report_add_jvm(struct report *report, const struct ledger *ledger,
                                        const struct class_filter *filter);

/* Takes over the survey, and the parts of the gauges. */
void report_add_survey(struct report *report, struct jvm_identity identity, struct heap_survey *survey,
                       struct gauge_reading gauges);

/* Works out what a capture does not store of a JVM that was judged before. */
void report_restore_jvm(struct jvm_report *jvm, const struct class_filter *filter);

static inline struct site_report *report_site(const struct jvm_report *jvm, guint rank)
{
    return &g_array_index(jvm->sites, struct site_report, rank);
}

/* NULL if the latest survey reached none of its objects. */
const struct keeping *site_largest_keeping(const struct site_report *site);
double site_kept_bytes(const struct site_report *site);

/* The factor by which the survey's total of its class has cut its estimate. */
double site_correction(const struct site_report *site);

/* Whether its finalizer thread is stuck, and something waits for it or may yet have to. */
bool jvm_is_blocked(const struct jvm_report *jvm);

/* What the latest examination found held, or else what the latest collection left. */
uint64_t heap_held_bytes(const struct jvm_report *jvm);

/* Its most suspicious holder, if a trace has seen that grow; else NULL. */
const struct holder *jvm_growing_holder(const struct jvm_report *jvm);

/* The worst of its sites and accounts. */
enum verdict jvm_verdict(const struct jvm_report *jvm);
bool jvm_has_suspect(const struct jvm_report *jvm);
bool report_has_suspect(const struct report *report);

/* The time that its series, ages and rates count in: the duration, less the stops. */
double jvm_running_s(const struct jvm_report *jvm);
bool jvm_never_ran(const struct jvm_report *jvm);

/* Whether breaks in following collections came too often to judge between them, with no surveys to stand in.
 */
bool jvm_lost_sight_of_heap(const struct jvm_report *jvm);

/* Why no site could be judged, or NULL. */
const char *jvm_blind_because(const struct jvm_report *jvm);

/* What the latest survey found waiting for finalizers, if that is much and their queue could not be read;
 * else 0. */
uint64_t jvm_unexplained_finalizer_bytes(const struct jvm_report *jvm);

uint64_t jvm_surveys(const struct jvm_report *jvm);

/* Of the latest; 0 with none. It is outdated if most of the trace came after it. */
double jvm_survey_age_s(const struct jvm_report *jvm);
bool jvm_survey_is_outdated(const struct jvm_report *jvm);

/* Whether surveys were enough to show a leak in its heap, with or without sites. */
bool jvm_was_surveyed_enough(const struct jvm_report *jvm);

bool verdict_is_suspect(enum verdict verdict);

/* Negative if the heap is not growing, or its limit is unknown. */
double seconds_until_full(const struct jvm_report *jvm, double bytes_per_s);

/* For a site that grows: the same for its account's own limit. */
double seconds_until_limit(const struct jvm_report *jvm, const struct site_report *site);

/* In its account's unit. */
double site_pace(const struct site_report *site);

/* Whether some of its streams or descriptors were left to a Cleaner or finalizer. Memory may have no close().
 */
bool forgets_to_close(const struct origin *origin, const struct tally *tally);

/* Too few samples for a small leak to show, or much allocation that none stands for. */
bool sampling_is_scarce(const struct sampling *sampling);
bool sampling_misses_much(const struct sampling *sampling);
