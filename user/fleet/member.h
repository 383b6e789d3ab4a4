/* One JVM of many, traced on a thread of its own. Other threads see only the reports that it publishes. */
#pragma once

#include "fleet/bulletin.h"
#include "target/process.h"

enum ending {
    ENDING_JVM_ENDED,
    ENDING_STARTS_ANEW, /* as the ledger is full */
    ENDING_STOPPED,     /* by member_stop(), and the JVM runs on */
};

/* The callbacks run on the member's thread. */
struct member_options {
    struct tracer_options tracer;
    const struct class_filter *filter;
    bool ends_with_objects;
    pid_t program; /* that we started: it is killed rather than let go untraced */
    /* These give tracer.on_birth its context for each JVM, and end that. */
    void *(*open_births)(void *context, const struct ledger *ledger);
    void (*close_births)(void *births);
    /* `is_late` if we started it, and its main class may have begun. */
    void (*on_attach)(void *context, const struct jvm_identity *identity, bool is_late);
    void (*on_refusal)(void *context, pid_t pid, const GError *error);
    void (*on_restart)(void *context, pid_t pid);
    /* Optional. The bulletin has the objects as of the JVM's latest heap dump. */
    void (*on_dump)(void *context, struct bulletin *bulletin);
    /* For a JVM that we did not start, `last` is the latest report that had a suspect, if that is recent. */
    void (*on_end)(void *context, struct bulletin *last, enum ending ending);
    void *context;
};

struct member;

/* Takes over the process. */
struct member *member_start(struct process *process, const struct member_options *options);
/* It takes a last snapshot, and detaches. */
void member_stop(struct member *member);
/* Waits for its thread. */
void member_join(struct member *member);
void member_free(struct member *member);

pid_t member_pid(const struct member *member);
/* Its JVM has ended, and it has let go of it. */
bool member_is_done(struct member *member);
bool member_is_refused(struct member *member);

struct member_view {
    pid_t pid;
    struct bulletin *bulletin; /* held; NULL before the first */
    char *refusal;             /* to be freed; NULL unless it cannot be traced */
};

struct member_view member_view(struct member *member);

/* Has a bulletin of this detail published soon. */
void member_ask(struct member *member, enum detail detail);
