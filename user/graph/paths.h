/* The tree of the ways from the roots, in which alike objects are counted together.
 *
 * A link is one field of one node. It leads to a node for each class that was found there. An array's
 * elements, and the rest of a list or tree, come under the same link as their beginning. A recursive
 * structure is folded into its first round. */
#pragma once

#include "graph/kinds.h"
#include "ledger/heap_survey.h"

enum root_kind {
    ROOT_CLASS, /* one that is never unloaded */
    ROOT_THREAD,
    ROOT_GLOBAL,
    ROOT_CLEANER,
    ROOT_BUFFER_CLEANER,
    ROOT_LOCAL,
    ROOT_JNI_LOCAL,
    ROOT_JVM,
    ROOT_SOFT,
    ROOT_FINALIZER_QUEUE,
    ROOT_FINALIZER, /* not yet queued */
    ROOT_WEAK,
    ROOT_KINDS,
};

/* Threads whose names differ only in their numbers, decimal or hexadecimal, are one root. */
struct root {
    enum root_kind kind;
    const char *thread; /* NULL if it has none, or no name */
    bool is_virtual;
    const struct frame *frame; /* or NULL */
};

struct link {
    struct node *nodes[2]; /* the first that it led to */
    struct node *from;     /* NULL at a root, which a static field may be */
    const struct field *field;
    union {
        const struct root *root; /* with neither of the above */
        const struct field *key; /* of a thread-local's value: the field with the ThreadLocal, or NULL */
    };
    const struct field *chain; /* one that leads from its objects to more of them */
    uint32_t id, claims, lost_anchors;
    uint8_t depth, tier;
    bool is_cut; /* it stands for all the rest of the paths below `from` */
    bool recurs;
};

struct node {
    const struct kind *kind;
    struct link *via;
    uint64_t lasting_capacity, passing_capacity; /* see struct object */
    struct link **links;                         /* for each field of its kind, once one is needed */
    struct amount lasting, passing;
    uint32_t id;
};

struct paths {
    struct names *names;
    GPtrArray *links, *nodes; /* by id; each comes after those above it */
    GHashTable *other_nodes, *other_links, *roots;
    guint room;
};

/* With more nodes than `room`, new paths are cut short. */
void paths_init(struct paths *paths, struct names *names, guint room);
void paths_clear(struct paths *paths);

struct link *paths_root(struct paths *paths, const struct root *root, enum tier tier);

/* For any field. `from` is NULL for a static one that counts as a root, and only then is the tier used. */
struct link *paths_find_link(struct paths *paths, struct node *from, const struct field *field,
                             const struct field *key, enum tier tier);

/* For what is somewhere below this link. */
struct link *paths_cut(struct paths *paths, struct link *link);

struct node *paths_find_node(struct paths *paths, struct link *link, const struct kind *kind);

/* The node of an object that this link led to. It is under another link if it was folded. */
static inline struct node *paths_node(struct paths *paths, struct link *link, const struct kind *kind)
{
    for (int i = 0; i < 2; i++) {
        if (link->nodes[i] && link->nodes[i]->kind == kind)
            return link->nodes[i];
    }
    return paths_find_node(paths, link, kind);
}

static inline struct amount node_amount(const struct node *node)
{
    return (struct amount){node->lasting.objects + node->passing.objects,
                           node->lasting.bytes + node->passing.bytes};
}

static inline const struct link *link_above(const struct link *link)
{
    return link->from ? link->from->via : NULL;
}

const struct link *link_root(const struct link *link);
bool link_is_within(const struct link *link, const struct link *top);

/* Whether it leads to a Cleaner's action, or lies below one. */
bool link_is_of_action(const struct link *link);
