/* The second pass over a dump: which object refers to which. Objects are nodes, numbered by the catalog's
 * index. Each takes 8 bytes here, and each reference 4: half of what it takes in the file. */
#pragma once

#include "heapdump/catalog.h"

enum node_kind {
    NODE_LEAF, /* a primitive array, or an object whose class is missing */
    NODE_INSTANCE,
    NODE_ARRAY,
    NODE_CLASS,
};

struct node {
    uint32_t class : 30; /* of a class object: the class that it stands for */
    uint32_t kind : 2;
    uint32_t first_edge; /* an array's edges begin with their count */
};

struct graph {
    struct catalog *catalog;
    uint32_t count;
    struct node *nodes;
    GArray *edges;         /* uint32_t: nodes, and NO_NODE for null */
    uint32_t *class_nodes; /* by a class's number */
};

/* NULL on failure, which is left in the input. */
struct graph *graph_read(struct input *input, uint64_t address_mask);
void graph_free(struct graph *graph);

/* These two work until graph_forget_ids(), which makes room for the search. */
uint32_t graph_find(const struct graph *graph, uint64_t id);
uint64_t graph_id(const struct graph *graph, uint32_t node);
void graph_forget_ids(struct graph *graph);

static inline const struct dump_class *graph_class(const struct graph *graph, uint32_t node)
{
    return graph->catalog->classes->pdata[graph->nodes[node].class];
}

/* Unlike graph_class(), this gives java.lang.Class for a class object. */
const char *graph_class_name(const struct graph *graph, uint32_t node);

const uint32_t *graph_edges(const struct graph *graph, uint32_t node, uint32_t *count);
const struct dump_field *graph_edge_field(const struct graph *graph, uint32_t node, uint32_t edge);

/* The value of an instance's field. NO_NODE if it is null, or there is no such node or field. */
uint32_t graph_follow(const struct graph *graph, uint32_t node, const char *owner, const char *name);

/* The next instance of exactly this class, from `node` on, or NO_NODE. */
uint32_t graph_next_instance(const struct graph *graph, const struct dump_class *class, uint32_t node);

/* One of the boot loader's classes, if it has instances; else NULL. */
const struct dump_class *graph_core_class(const struct graph *graph, const char *name);
