/* The second pass over a dump: which object refers to which. Objects are nodes, numbered by the catalog's
 * index. Each takes 8 bytes here, and each reference 4: half of what it takes in the file. */
#pragma once

#include "hprof/catalog.h"

enum node_kind {
    NODE_LEAF, /* a primitive array, or an object whose class is missing */
    NODE_INSTANCE,
    NODE_ARRAY,
    NODE_CLASS,
};

struct dump_node {
    uint32_t class : 30; /* of a class object: the class that it stands for */
    uint32_t kind : 2;
    uint32_t first_edge; /* an array's edges begin with their count; a primitive one has its length here */
};

struct dump_objects {
    struct catalog *catalog;
    uint32_t count;
    struct dump_node *nodes;
    GArray *edges;         /* uint32_t: nodes, and NO_NODE for null */
    uint32_t *class_nodes; /* by a class's number */
};

/* NULL on failure, which is left in the input. */
struct dump_objects *objects_read(struct input *input, uint64_t address_mask, struct names *names);
void objects_free(struct dump_objects *objects);

/* These two work until objects_forget_ids(), which makes room for marking. */
uint32_t objects_find(const struct dump_objects *objects, uint64_t id);
uint64_t objects_id(const struct dump_objects *objects, uint32_t node);
void objects_forget_ids(struct dump_objects *objects);

static inline const struct dump_class *objects_class(const struct dump_objects *objects, uint32_t node)
{
    return objects->catalog->classes->pdata[objects->nodes[node].class];
}

/* Unlike objects_class(), this gives java.lang.Class for a class object. */
const char *objects_class_name(const struct dump_objects *objects, uint32_t node);

const uint32_t *objects_edges(const struct dump_objects *objects, uint32_t node, uint32_t *count);

/* The value of an instance's field. NO_NODE if it is null, or there is no such node or field. */
uint32_t objects_follow(const struct dump_objects *objects, uint32_t node, const char *owner,
                        const char *name);

/* The next instance of exactly this class, from `node` on, or NO_NODE. */
uint32_t objects_next_instance(const struct dump_objects *objects, const struct dump_class *class,
                               uint32_t node);

/* One of the boot loader's classes, if it has instances; else NULL. */
const struct dump_class *objects_core_class(const struct dump_objects *objects, const char *name);
