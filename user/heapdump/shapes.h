/* Folds paths so that alike ones are one. A shape is a path without its array indexes, without the links
 * from one node of a list or tree to the next, and without the rounds of a recursive structure. */
#pragma once

#include "heapdump/search.h"

enum step_kind {
    STEP_ROOT,
    STEP_FIELD,
    STEP_CLASS, /* from an object to its class */
    STEP_CUT,   /* the rest of a path that is too long or too rare to keep */
};

enum {
    SHAPE_LINKS = 4
};

/* The last step of a path, and through `before` the others. */
struct shape {
    struct shape *before;
    enum step_kind kind;
    const struct root *root;        /* of a STEP_ROOT: the first that was seen */
    const struct dump_field *field; /* of a STEP_FIELD */
    const struct dump_field *key;   /* of a thread-local's value: the field with the ThreadLocal, or NULL */

    /* What was folded: */
    const struct dump_field *other_end;          /* `last` beside `first`, or `tail` beside `head` */
    const struct dump_field *links[SHAPE_LINKS]; /* followed after this step, any number of times */
    bool recurs;                                 /* some paths come to this step again further on */
    GHashTable *threads;                         /* of a STEP_ROOT: all that it stands for */

    uint32_t number;
    guint depth;
};

struct shapes;

struct shapes *shapes_new(const struct search *search);
void shapes_free(struct shapes *shapes);

/* Later paths share nothing with earlier ones, whose shapes stay valid. */
void shapes_restart(struct shapes *shapes);

/* Of a node that was reached. Until a restart, no node is visited twice. */
const struct shape *shapes_of(struct shapes *shapes, uint32_t node);

/* Its first step. */
const struct shape *shape_root(const struct shape *shape);

bool is_thread_local_value(const struct dump_field *field);
