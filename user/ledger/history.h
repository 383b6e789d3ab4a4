/* The reading side of the ledger. */
#pragma once

#include "ledger/examinations.h"
#include "ledger/ledger.h"
#include "ledger/totals.h"

enum {
    LOOKS = 256
};

/* What the finalizer thread was seen working on. */
struct look {
    const char *class_name;
    int site; /* or NO_SITE */
};

struct history {
    struct jvm_identity identity;
    struct sites *sites;
    struct snapshot latest;
    struct stoppage stoppage;
    bool called_exec;
    struct series queue_length;
    struct series finalized; /* running count of tracked objects, at the times of `queue_length` */
    struct series collections, old_collections; /* running counts */
    GArray *dumps;                              /* struct heap_dump, oldest first */
    uint64_t dumps_recorded;                    /* including those that are no longer kept */
    struct examinations examinations;
    struct look looks[LOOKS]; /* the latest, in a ring */
    uint64_t look_count;
    struct totals totals;
};

const struct history *ledger_history(const struct ledger *ledger);

/* An array of struct heap_dump that holds a reference to their objects. */
GArray *dumps_new(void);

/* As of the latest snapshot. */
struct tally history_tally(const struct history *history, guint site);
struct tally history_total(const struct history *history);

/* Estimated between snapshots. */
uint64_t history_collections_since(const struct history *history, double time_s);

uint64_t tally_created(const struct tally *tally);
bool tally_holds_nothing(const struct tally *tally);
void estimate_add(struct estimate *total, const struct estimate *part);
struct estimate estimate_part(const struct estimate *whole, double share);
void tally_add(struct tally *total, const struct tally *part);

/* Its live objects, less those that are too young to tell from garbage. */
struct amount tally_lasting(const struct tally *tally);

double tally_mean_bytes(const struct tally *tally);
/* In the unit of the resource's total: bytes, or 1 where handles are counted. */
double tally_mean_size(const struct tally *tally, enum resource resource);
/* Adds this variance of its live objects to its margins. */
void tally_widen(struct tally *tally, double variance);

/* Half the width of the 95% interval. */
double margin_of(double variance);
