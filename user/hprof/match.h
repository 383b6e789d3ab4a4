/* Finds a trace's objects in a dump, if that is one that the trace saw. */
#pragma once

#include "hprof/objects.h"
#include "ledger/report.h"

struct match {
    const struct jvm_report *jvm; /* NULL if there is no match */
    char *unmatched_because;
    /* For each of the JVM's findings, a GArray of uint32_t: the node of each tracked object, or NO_NODE. */
    GPtrArray *nodes;
    uint64_t found, absent, mistaken; /* the last have another class at their address */
};

/* The bits of an address that count, by the first dump that the trace saw at that time. */
uint64_t match_address_mask(const struct report *report, int64_t unix_ms);

/* Needs the objects' ids. */
void match_init(struct match *match, const struct report *report, const struct dump_objects *objects,
                int64_t unix_ms);
void match_clear(struct match *match);
