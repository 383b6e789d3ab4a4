/* Finds a trace's objects in a dump, and refuses a dump that is not from that trace. */
#pragma once

#include "heapdump/graph.h"
#include "ledger/report.h"

struct match {
    const struct jvm_report *jvm;
    struct graph *graph;
    /* For each of the JVM's findings, a GArray of uint32_t: the node of each tracked object, or NO_NODE. */
    GPtrArray *nodes;
    uint64_t found, absent, mistaken; /* the last have another class at their address */
};

/* A failure is left in the input. Either way the match is to be cleared. */
bool match_init(struct match *match, const struct report *report, struct input *input);
void match_clear(struct match *match);
