/* Sites match if their class and their methods are the same. Where several do, they differ only in their
 * lines, and edits shift lines but seldom reorder them. Where an edit added or removed one, the lines
 * mislead, since the next takes its number; how many objects each creates says more. */
#include "ledger/comparison.h"

#include <math.h>

#include "base/hash.h"

/* What the JVM or the compiler numbers as it goes: lambdas, hidden classes, proxies and reflection's
 * accessors. */
#define GENERATED_NUMBERS                                                                                    \
    "/(0x[0-9a-f]+|[0-9]+)|(?<=Lambda)\\$[0-9]+|(?<=\\$Proxy|Accessor|\\.proxy)[0-9]+|^lambda\\$.*\\K\\$[0-" \
    "9]+$"

/* In the unit of mismatch(), where a threefold count costs about 1. */
#define MOVED_COST 1.0
#define COST_PER_LINE 0.001

enum {
    ALIGNMENT_LIMIT = 1 << 22 /* cells */
};

struct group {
    GPtrArray *sides[2];
};

struct pairing {
    GRegex *numbers;
    GHashTable *plain_names; /* interned name -> the same without generated numbers */
    GHashTable *groups;      /* key -> struct group */
};

static const char *plain_name(struct pairing *pairing, const char *name)
{
    char *plain = g_hash_table_lookup(pairing->plain_names, name);

    if (!plain) {
        plain = g_regex_replace_literal(pairing->numbers, name, -1, 0, "", 0, NULL);
        g_hash_table_insert(pairing->plain_names, (gpointer)name, plain = plain ?: g_strdup(name));
    }
    return plain;
}

static char *key_of(struct pairing *pairing, const struct origin *origin)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA1);

    g_checksum_update(digest, (const guchar *)plain_name(pairing, origin->class_name), -1);
    g_checksum_update(digest, (const guchar *)(origin->source == SOURCE_NATIVE ? " native" : " heap"), -1);
    for (guint i = 0; i < origin->stack.depth; i++) {
        const struct frame *frame = origin->stack.frames[i];
        const char *parts[] = {plain_name(pairing, frame->class_name), plain_name(pairing, frame->method)};

        for (size_t j = 0; j < G_N_ELEMENTS(parts) && frame->kind == FRAME_JAVA; j++)
            g_checksum_update(digest, (const guchar *)parts[j], (gssize)strlen(parts[j]) + 1);
    }
    return g_strdup(g_checksum_get_string(digest));
}

static void free_group(gpointer data)
{
    struct group *group = data;

    g_ptr_array_unref(group->sides[0]);
    g_ptr_array_unref(group->sides[1]);
    g_free(group);
}

static void add_report(struct pairing *pairing, const struct report *report, int side)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        const GArray *sites = g_array_index(report->jvms, struct jvm_report, i).sites;

        for (guint j = 0; j < sites->len; j++) {
            struct site_report *site = &g_array_index(sites, struct site_report, j);
            g_autofree char *key = key_of(pairing, site->origin);
            struct group *group = g_hash_table_lookup(pairing->groups, key);

            if (!group) {
                group = g_memdup2(&(struct group){{g_ptr_array_new(), g_ptr_array_new()}}, sizeof(*group));
                g_hash_table_insert(pairing->groups, g_steal_pointer(&key), group);
            }
            g_ptr_array_add(group->sides[side], site);
        }
    }
}

static int compare_lines(const struct site_report *a, const struct site_report *b, double *distance)
{
    const struct stack *left = &a->origin->stack, *right = &b->origin->stack;
    int order = 0;

    *distance = 0;
    for (guint i = 0; i < MIN(left->depth, right->depth); i++) {
        double apart = (double)left->frames[i]->line - right->frames[i]->line;

        order = order ?: (apart > 0) - (apart < 0);
        *distance += fabs(apart);
    }
    return order;
}

static int by_lines(gconstpointer left, gconstpointer right)
{
    double distance;

    return compare_lines(*(struct site_report *const *)left, *(struct site_report *const *)right, &distance);
}

static double mismatch(const struct site_report *a, const struct site_report *b)
{
    double distance, ratio = ((double)tally_created(&a->tally) + 1) / ((double)tally_created(&b->tally) + 1);

    compare_lines(a, b, &distance);
    return fabs(log(ratio)) + (distance > 0 ? MOVED_COST : 0) + distance * COST_PER_LINE;
}

static void add_change(GArray *changes, const struct site_report *before, const struct site_report *after,
                       bool is_guessed)
{
    g_assert(before || after);

    struct tally was = before ? before->tally : (struct tally){0},
                 is = after ? after->tally : (struct tally){0};
    struct site_change change = {before,
                                 after,
                                 (after ?: before)->origin,
                                 (double)is.live + (double)is.queued - (double)was.live - (double)was.queued,
                                 (double)is.live_bytes + (double)is.queued_bytes - (double)was.live_bytes -
                                     (double)was.queued_bytes,
                                 .is_guessed = is_guessed};

    change.is_beyond_chance =
        fabs(change.bytes) > margin_of(was.alive.bytes_variance + is.alive.bytes_variance);
    g_array_append_val(changes, change);
}

/* Cell (paired, skipped) is the least mismatch with which the rest of `few` can be paired, in order, with the
 * rest of `many`. NULL if that table would be too large. */
static double *align(const GPtrArray *few, const GPtrArray *many)
{
    size_t width = many->len - few->len + 1;
    double *costs;

    if (width * few->len > ALIGNMENT_LIMIT)
        return NULL;
    costs = g_new0(double, width *(few->len + 1));
    for (size_t paired = few->len; paired-- > 0;) {
        for (size_t skipped = width; skipped-- > 0;) {
            double *cell = &costs[paired * width + skipped];

            *cell = mismatch(few->pdata[paired], many->pdata[paired + skipped]) + cell[width];
            if (skipped + 1 < width)
                *cell = MIN(*cell, cell[1]);
        }
    }
    return costs;
}

static void pair_group(GArray *changes, struct group *group)
{
    bool has_more_after = group->sides[1]->len > group->sides[0]->len;
    GPtrArray *few = group->sides[!has_more_after], *many = group->sides[has_more_after];
    size_t width = many->len - few->len + 1, paired = 0;
    g_autofree double *costs = NULL;

    g_ptr_array_sort(few, by_lines);
    g_ptr_array_sort(many, by_lines);
    costs = align(few, many);
    for (size_t i = 0; i < many->len; i++) {
        size_t skipped = i - paired, cell = paired * width + skipped;
        bool skips = paired == few->len || (costs && skipped + 1 < width && costs[cell + 1] <= costs[cell]);
        const struct site_report *site = many->pdata[i], *partner = skips ? NULL : few->pdata[paired++];

        add_change(changes, has_more_after ? partner : site, has_more_after ? site : partner,
                   few->len && width > 1);
    }
}

/* The classes that were created, but whose sites the report lacks. */
static GHashTable *hidden_classes(const struct report *report)
{
    GHashTable *hidden = g_hash_table_new(hash_text, g_str_equal);

    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        for (guint j = 0; jvm->hidden_sites && j < jvm->classes->len; j++)
            g_hash_table_add(hidden, (gpointer)g_array_index(jvm->classes, struct class_count, j).class_name);
    }
    for (guint i = 0; i < report->jvms->len; i++) {
        const GArray *sites = g_array_index(report->jvms, struct jvm_report, i).sites;

        for (guint j = 0; j < sites->len; j++)
            g_hash_table_remove(hidden, g_array_index(sites, struct site_report, j).origin->class_name);
    }
    return hidden;
}

static const char *blind_to(const struct report *report, const struct origin *origin)
{
    const char *cause = NULL;

    for (guint i = 0; !cause && i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        if (origin->source != SOURCE_NATIVE || jvm->identity.symbols_wanted)
            cause = jvm_blind_because(jvm);
        else
            cause = jvm->identity.untraced_because[origin->resource];
        if (!cause && origin->source == SOURCE_SAMPLED && jvm->sampling.state != SAMPLING_ON)
            cause = "allocations were not sampled";
        if (!cause && origin->source == SOURCE_USDT && !jvm->identity.traces_allocations)
            cause = "their classes were not traced exactly";
    }
    return report->jvms->len ? cause : "no JVM was traced";
}

/* A site that is missing from a report has gone only if that report could have shown it. */
static void mark_unseen(GArray *changes, const struct report *report, int side)
{
    g_autoptr(GHashTable) hidden = hidden_classes(report);

    for (guint i = 0; i < changes->len; i++) {
        struct site_change *change = &g_array_index(changes, struct site_change, i);
        const struct site_report *site = side ? change->after : change->before;
        const struct origin *origin = change->origin;

        if (!site && g_hash_table_contains(hidden, origin->class_name))
            change->unseen_because[side] = "it was recorded with a --class that leaves them out";
        else if (!site || site->doubt == DOUBT_NOT_FOLLOWED)
            change->unseen_because[side] = blind_to(report, origin);
    }
}

static int by_size_of_change(gconstpointer left, gconstpointer right)
{
    double a = fabs(((const struct site_change *)left)->bytes),
           b = fabs(((const struct site_change *)right)->bytes);

    return (a < b) - (a > b);
}

GArray *compare_reports(const struct report *before, const struct report *after)
{
    g_autoptr(GRegex) numbers = g_regex_new(GENERATED_NUMBERS, 0, 0, NULL);
    g_autoptr(GHashTable) plain_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(hash_text, g_str_equal, g_free, free_group);
    struct pairing pairing = {numbers, plain_names, groups};
    GArray *changes = g_array_new(false, false, sizeof(struct site_change));
    GHashTableIter iterator;
    gpointer group;

    add_report(&pairing, before, 0);
    add_report(&pairing, after, 1);
    g_hash_table_iter_init(&iterator, groups);
    while (g_hash_table_iter_next(&iterator, NULL, &group))
        pair_group(changes, group);
    mark_unseen(changes, before, 0);
    mark_unseen(changes, after, 1);
    g_array_sort(changes, by_size_of_change);
    return changes;
}
