#include "graph/kinds.h"

#include "base/hash.h"

#define REFERENCE "java.lang.ref.Reference"

enum {
    MOST_FIELDS = 1 << 21, /* of all kinds together, each of which counts as a few */
    FIELDS_PER_KIND = 2,
};

const struct field CLASS_OF_OBJECT = {"java.lang.Object", "<class>", .role = FIELD_CLASS};
const struct field LIVE_ACTION = {"java.lang.ref.Cleaner", "<action>", .role = FIELD_ACTION};
const struct field SPENT_ACTION = {"java.lang.ref.Cleaner", "<spent action>", .role = FIELD_ACTION};

static const char *const BUFFER_CLEANERS[] = {"jdk.internal.ref.Cleaner", "sun.misc.Cleaner", NULL};

struct kinds {
    GHashTable *kinds, *statics;
    uint64_t fields;
};

static guint hash_kind(gconstpointer key)
{
    const struct kind *kind = key;
    guint hash = hash_number(kind->name) ^ hash_number(kind->super);

    for (guint i = kind->super ? kind->super->field_count : 0; i < kind->field_count; i++)
        hash = hash * 31 + hash_number(kind->fields[i].name);
    return hash;
}

static gboolean kinds_are_equal(gconstpointer left, gconstpointer right)
{
    const struct kind *a = left, *b = right;
    bool are_equal = a->name == b->name && a->super == b->super && a->field_count == b->field_count;

    for (guint i = 0; are_equal && i < a->field_count; i++)
        are_equal = a->fields[i].name == b->fields[i].name;
    return are_equal;
}

static guint hash_static(gconstpointer key)
{
    return hash_bytes(key, offsetof(struct field, declarer));
}

static gboolean statics_are_equal(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, offsetof(struct field, declarer)) == 0;
}

struct kinds *kinds_new(void)
{
    struct kinds *kinds = g_new0(struct kinds, 1);

    kinds->kinds = g_hash_table_new_full(hash_kind, kinds_are_equal, g_free, NULL);
    kinds->statics = g_hash_table_new_full(hash_static, statics_are_equal, g_free, NULL);
    return kinds;
}

void kinds_free(struct kinds *kinds)
{
    if (!kinds)
        return;
    g_hash_table_unref(kinds->kinds);
    g_hash_table_unref(kinds->statics);
    g_free(kinds);
}

static enum field_role role_of(const char *owner, const char *name)
{
    static const struct {
        const char *owner, *name;
        enum field_role role;
    } ROLES[] = {
        {REFERENCE, "referent", FIELD_REFERENT},
        {REFERENCE, "next", FIELD_QUEUE_LINK},
        {REFERENCE, "discovered", FIELD_IGNORED},           /* the collector's own list */
        {"java.lang.Thread", "parkBlocker", FIELD_IGNORED}, /* it comes and goes, and is on the stack too */
        {"java.lang.ThreadLocal$ThreadLocalMap$Entry", "value", FIELD_KEYED},
        {"java.util.concurrent.ConcurrentHashMap$ForwardingNode", "nextTable", FIELD_FORWARDS},
        {"jdk.internal.ref.CleanerImpl$PhantomCleanableRef", "action", FIELD_ACTION},
        {"jdk.internal.ref.Cleaner", "thunk", FIELD_ACTION},
        {"sun.misc.Cleaner", "thunk", FIELD_ACTION},
    };

    static const char *const REGISTERED[] = {"jdk.internal.ref.PhantomCleanable",
                                             "jdk.internal.ref.CleanerImpl",
                                             "jdk.internal.ref.CleanerImpl$CleanableList", NULL};
    static const char *const LISTS[] = {"next",       "prev", "list", "node", "phantomCleanableList",
                                        "activeList", "head", NULL};

    if (g_strv_contains(REGISTERED, owner) && g_strv_contains(LISTS, name))
        return FIELD_REGISTRY;
    if (g_strv_contains(BUFFER_CLEANERS, owner) && g_strv_contains(LISTS, name))
        return FIELD_BUFFER_REGISTRY;
    for (guint i = 0; i < G_N_ELEMENTS(ROLES); i++) {
        if (g_str_equal(name, ROLES[i].name) && g_str_equal(owner, ROLES[i].owner))
            return ROLES[i].role;
    }
    return FIELD_PLAIN;
}

static enum tier tier_awaited(const char *name, const struct kind *super)
{
    static const struct {
        const char *name;
        enum tier tier;
    } WAITS[] = {
        {"java.lang.VirtualThread", TIER_LOCALS},
        {"java.lang.ref.SoftReference", TIER_SOFT},
        {"java.lang.ref.FinalReference", TIER_FINALIZER},
        {REFERENCE, TIER_WEAK},
    };

    for (guint i = 0; i < G_N_ELEMENTS(WAITS); i++) {
        if (g_str_equal(name, WAITS[i].name))
            return WAITS[i].tier;
    }
    return super ? super->waits_for : TIER_STATICS;
}

/* Up to JDK 17, reflection makes a loader for each method that it calls often. */
static enum wrapper wrapper_of(const char *name, const struct kind *super)
{
    if (g_str_has_suffix(name, ".reflect.DelegatingClassLoader"))
        return WRAPPER_NONE;
    return wrapper_named(name) ?: super ? super->wrapper : WRAPPER_NONE;
}

/* A collection of the JDK's may have several ways to its entries. Which one gets there first is chance, so
 * the best stands for all. 0 if it is none. */
static guint rank_as_way(const struct field *field)
{
    static const char *const WAYS[] = {"nextTable", "last", "tail", "root", "first", "head", "table"};

    for (guint i = 0; g_str_has_prefix(field->owner, "java.util.") && i < G_N_ELEMENTS(WAYS); i++) {
        if (g_str_equal(field->name, WAYS[i]))
            return i + 1;
    }
    return 0;
}

static void find_alike(struct kind *kind)
{
    uint32_t best = 0;

    for (uint32_t i = 0; i < kind->field_count; i++)
        best = rank_as_way(&kind->fields[i]) > rank_as_way(&kind->fields[best]) ? i : best;
    for (uint32_t i = 0; i < kind->field_count; i++)
        kind->fields[i].alike = rank_as_way(&kind->fields[i]) ? best : i;
}

const struct kind *kinds_add(struct kinds *kinds, const char *name, const struct kind *super,
                             const char *const *fields, guint count)
{
    guint inherited = super ? super->field_count : 0;
    struct kind *kind, *known;

    if (kinds->fields + inherited + count > MOST_FIELDS)
        return NULL;
    kind = g_malloc(sizeof(*kind) + (inherited + count) * sizeof(struct field));
    *kind = (struct kind){name,
                          super,
                          g_hash_table_size(kinds->kinds),
                          tier_awaited(name, super),
                          wrapper_of(name, super),
                          .field_count = inherited + count};
    for (guint i = 0; i < inherited; i++)
        kind->fields[i] = super->fields[i];
    for (guint i = 0; i < count; i++)
        kind->fields[inherited + i] = (struct field){name, fields[i], kind, .role = role_of(name, fields[i])};
    known = g_hash_table_lookup(kinds->kinds, kind);
    if (known) {
        g_free(kind);
        return known;
    }
    find_alike(kind);
    kinds->fields += FIELDS_PER_KIND + kind->field_count;
    g_hash_table_add(kinds->kinds, kind);
    return kind;
}

const struct field *kinds_add_static(struct kinds *kinds, const char *owner, const char *name)
{
    struct field wanted = {owner, name, .role = FIELD_STATIC};
    struct field *field = g_hash_table_lookup(kinds->statics, &wanted);

    if (!field && kinds->fields < MOST_FIELDS) {
        field = g_memdup2(&wanted, sizeof(wanted));
        if (g_str_equal(name, "first") && g_strv_contains(BUFFER_CLEANERS, owner))
            field->role = FIELD_BUFFER_REGISTRY;
        g_hash_table_add(kinds->statics, field);
        kinds->fields++;
    }
    return field;
}

void kinds_note_drops_eldest(struct kinds *kinds, const struct kind *kind)
{
    ((struct kind *)g_hash_table_lookup(kinds->kinds, kind))->drops_eldest = true;
}

void field_note_final(const struct field *field, bool is_final)
{
    ((struct field *)field)->is_final = is_final;
}

bool kind_extends(const struct kind *kind, const struct kind *other)
{
    while (kind && kind != other)
        kind = kind->super;
    return kind;
}

bool kind_is_below(const struct kind *kind, const char *super_name)
{
    do
        kind = kind->super;
    while (kind && !g_str_equal(kind->name, super_name));
    return kind;
}

bool kind_has_elements(const struct kind *kind)
{
    static const char *const PRIMITIVE[] = {"byte[]", "char[]",  "double[]",  "float[]", "int[]",
                                            "long[]", "short[]", "boolean[]", NULL};

    return g_str_has_suffix(kind->name, "[]") && !g_strv_contains(PRIMITIVE, kind->name);
}

int compare_class_names(const char *a, const char *b)
{
    return is_jdk_class(a) - is_jdk_class(b) ?: strcmp(a, b);
}
