/* Classes and their references, as marking needs them. Copies of a class in several loaders are one kind. */
#pragma once

#include <stdint.h>

#include "accounts/kinds.h"
#include "base/names.h"

/* Roots are admitted in this order, and an object belongs to the first that reaches it. */
enum tier {
    TIER_STATICS,
    TIER_THREADS,
    TIER_GLOBALS,
    TIER_LOCALS,
    TIER_JVM,
    TIER_CLEANERS,
    TIER_BUFFER_CLEANERS, /* last, as an action of the others may hold a buffer */
    TIER_SOFT,
    TIER_QUEUED, /* for finalization */
    TIER_FINALIZER,
    TIER_WEAK,
    TIERS,
};

enum field_role {
    FIELD_PLAIN,
    FIELD_KEYED,           /* a thread-local's value, which is told apart by its entry's referent */
    FIELD_QUEUE_LINK,      /* Reference.next, which is set once it is queued */
    FIELD_FORWARDS,        /* from a map's old table to its new one */
    FIELD_REGISTRY,        /* from one object that is registered with a Cleaner to all the others */
    FIELD_BUFFER_REGISTRY, /* the same for the JDK's own list, which has the direct buffers */
    FIELD_ACTION,          /* that a Cleaner runs once the referent is dead */
    FIELD_STATIC,
    FIELD_CLASS, /* from an object to a class that could be unloaded */
    /* These keep nothing alive: */
    FIELD_REFERENT,
    FIELD_IGNORED,
};

struct field {
    const char *owner, *name;
    const struct kind *declarer; /* NULL if it is static */
    enum field_role role;
    uint32_t alike; /* the index of the field that stands for it, as `first` does for `last` */
    bool is_final;  /* a dump does not tell */
};

struct kind {
    const char *name;
    const struct kind *super;
    uint32_t id;
    enum tier waits_for; /* where its referent, or a virtual thread's stack, is admitted; else TIER_STATICS */
    enum wrapper wrapper;
    bool drops_eldest; /* a LinkedHashMap that overrides removeEldestEntry() */
    uint32_t field_count;
    struct field fields[]; /* the inherited ones first */
};

extern const struct field CLASS_OF_OBJECT;
/* These stand for a FIELD_ACTION whose referent is held strongly, and for one that was run by hand. */
extern const struct field LIVE_ACTION, SPENT_ACTION;

static inline bool is_cleaner_tier(enum tier tier)
{
    return tier == TIER_CLEANERS || tier == TIER_BUFFER_CLEANERS;
}

struct kinds;

struct kinds *kinds_new(void);
void kinds_free(struct kinds *kinds);

/* `fields` are the names of the references that it declares itself, in alphabetical order: that settles ties.
 * Strings must be interned. Both give NULL once the classes take more memory than any real program's do. */
const struct kind *kinds_add(struct kinds *kinds, const char *name, const struct kind *super,
                             const char *const *fields, guint count);
const struct field *kinds_add_static(struct kinds *kinds, const char *owner, const char *name);

void kinds_note_drops_eldest(struct kinds *kinds, const struct kind *kind);
void field_note_final(const struct field *field, bool is_final);

bool kind_extends(const struct kind *kind, const struct kind *other);
bool kind_is_below(const struct kind *kind, const char *super_name);
bool kind_has_elements(const struct kind *kind);

/* The order in which classes are offered, which settles ties: the application's first, and then by name. */
int compare_class_names(const char *a, const char *b);

/* Whether a loader of this class lives as long as the JVM. */
static inline bool is_built_in_loader(const char *class_name)
{
    return g_str_has_prefix(class_name, "jdk.internal.loader.ClassLoaders$") ||
           g_str_has_prefix(class_name, "sun.misc.Launcher$");
}
