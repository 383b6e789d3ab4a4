/* Sites match if their class and their methods are the same. Where several do, they differ only in their
 * lines, and edits shift lines but seldom reorder them. */
#include "ledger/comparison.h"

#include <math.h>

/* What the JVM or the compiler numbers as it goes: lambdas, hidden classes, proxies and reflection's
 * accessors. */
#define GENERATED_NUMBERS                                                                                    \
    "/(0x[0-9a-f]+|[0-9]+)|(?<=Lambda)\\$[0-9]+|(?<=\\$Proxy|Accessor|\\.proxy)[0-9]+|^lambda\\$.*\\K\\$[0-" \
    "9]+$"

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

static double distance_between(const struct site_report *a, const struct site_report *b)
{
    double distance;

    compare_lines(a, b, &distance);
    return distance;
}

static void add_change(GArray *changes, const struct site_report *before, const struct site_report *after)
{
    struct tally was = before ? before->tally : (struct tally){0},
                 is = after ? after->tally : (struct tally){0};
    struct site_change change = {
        before, after, (double)is.live + (double)is.queued - (double)was.live - (double)was.queued,
        (double)is.live_bytes + (double)is.queued_bytes - (double)was.live_bytes - (double)was.queued_bytes,
        false};

    change.is_beyond_chance =
        fabs(change.bytes) > margin_of(was.alive.bytes_variance + is.alive.bytes_variance);
    g_array_append_val(changes, change);
}

/* In order. The side with more sites skips one when its next is nearer. */
static void pair_group(GArray *changes, struct group *group)
{
    GPtrArray *before = group->sides[0], *after = group->sides[1];
    guint i = 0, j = 0;

    g_ptr_array_sort(before, by_lines);
    g_ptr_array_sort(after, by_lines);
    while (i < before->len && j < after->len) {
        double distance = distance_between(before->pdata[i], after->pdata[j]);

        if (before->len - i > after->len - j &&
            distance_between(before->pdata[i + 1], after->pdata[j]) < distance)
            add_change(changes, before->pdata[i++], NULL);
        else if (after->len - j > before->len - i &&
                 distance_between(before->pdata[i], after->pdata[j + 1]) < distance)
            add_change(changes, NULL, after->pdata[j++]);
        else
            add_change(changes, before->pdata[i++], after->pdata[j++]);
    }
    while (i < before->len)
        add_change(changes, before->pdata[i++], NULL);
    while (j < after->len)
        add_change(changes, NULL, after->pdata[j++]);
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
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_group);
    struct pairing pairing = {numbers, plain_names, groups};
    GArray *changes = g_array_new(false, false, sizeof(struct site_change));
    GHashTableIter iterator;
    gpointer group;

    add_report(&pairing, before, 0);
    add_report(&pairing, after, 1);
    g_hash_table_iter_init(&iterator, groups);
    while (g_hash_table_iter_next(&iterator, NULL, &group))
        pair_group(changes, group);
    g_array_sort(changes, by_size_of_change);
    return changes;
}
