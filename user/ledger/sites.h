/* The distinct origins of one JVM, numbered in the order in which they were first seen. */
#pragma once

#include "ledger/series.h"
#include "ledger/snapshot.h"

struct site {
    struct origin origin;
    int index;
    bool folded;          /* stands for every origin of its source that came after the limits were reached */
    struct series queued; /* empty until one of its objects is seen in the finalizer queue */
    struct series live_bytes; /* empty until a few of its entries are alive at once */
    struct series left_open;  /* empty until it has left a handle open: see judge/shifts.h */
};

struct site_limits {
    guint sites;
    size_t frames; /* in all stacks together */
};

struct sites;

struct sites *sites_new(struct site_limits limits);
void sites_free(struct sites *sites);

/* Names and frames are compared as pointers. The site stays at its address until sites_free(). */
struct site *sites_intern(struct sites *sites, const struct origin *origin);
struct site *sites_find(const struct sites *sites, const struct origin *origin);
/* The one that stands for every origin of this source and resource that finds no room. */
struct site *sites_other(struct sites *sites, const struct origin *like);
/* Of the nearer limit, from 0 to 1. */
double sites_fullness(const struct sites *sites);
guint sites_count(const struct sites *sites);
struct site *sites_at(const struct sites *sites, guint index);
