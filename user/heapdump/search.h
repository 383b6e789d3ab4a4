/* One breadth-first search from the roots, which gives every object a shortest strong path. */
#pragma once

#include "heapdump/roots.h"

struct search {
    const struct graph *graph;
    const struct roots *roots;
    uint32_t *parents;
};

void search_init(struct search *search, const struct graph *graph, const struct roots *roots);
void search_clear(struct search *search);

bool search_reached(const struct search *search, uint32_t node);

/* These take a node that was reached. It has either a root or a parent: else NULL and NO_NODE. */
const struct root *search_root(const struct search *search, uint32_t node);
uint32_t search_parent(const struct search *search, uint32_t node);

/* By which its parent holds it. NULL if the node is the parent's class. */
const struct dump_field *search_field(const struct search *search, uint32_t node);
