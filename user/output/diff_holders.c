#include "output/diff_holders.h"

#include <math.h>

#include "base/hash.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/text_survey.h"

/* A survey of a running program wavers by about so much. */
#define LEAST_SHARE_OF_HOLDER 0.02
#define LEAST_SHARE_OF_HEAP 0.001

enum side {
    BEFORE,
    AFTER,
    SIDES,
};

struct change {
    const struct holder *holder; /* the later one */
    uint64_t bytes[SIDES], entries[SIDES];
    bool is_listed[SIDES];
};

static double bytes_of(const struct change *change)
{
    return (double)change->bytes[AFTER] - (double)change->bytes[BEFORE];
}

static int compare_changes(gconstpointer left, gconstpointer right)
{
    double difference = fabs(bytes_of(right)) - fabs(bytes_of(left));

    return (difference > 0) - (difference < 0);
}

static GArray *pair_holders(const struct heap_survey *const surveys[SIDES])
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    GArray *changes = g_array_new(false, true, sizeof(struct change));

    for (enum side side = 0; side < SIDES; side++) {
        for (guint i = 0; i < surveys[side]->holders->len; i++) {
            const struct holder *holder = &g_array_index(surveys[side]->holders, struct holder, i);
            char *key = holder_key(holder);
            guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key))
                              ?: g_array_set_size(changes, changes->len + 1)->len;
            struct change *change = &g_array_index(changes, struct change, place - 1);

            g_hash_table_insert(places, key, GUINT_TO_POINTER(place));
            change->holder = change->is_listed[side] ? change->holder : holder;
            change->is_listed[side] = true;
            change->bytes[side] += holder_bytes(holder);
            change->entries[side] += holder->entries;
        }
    }
    g_array_sort(changes, compare_changes);
    return changes;
}

static char *side_text(const struct change *change, enum side side)
{
    if (!change->is_listed[side])
        return g_strdup("too small to list");
    return change->entries[side] ? g_strdup_printf("%s in %s entries", bytes_text(change->bytes[side]).text,
                                                   count_text(change->entries[side]).text)
                                 : g_strdup(bytes_text(change->bytes[side]).text);
}

static void write_changes(FILE *out, const GArray *changes, int sign, double least_bytes, guint top)
{
    guint count = 0;

    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        g_autofree char *before = side_text(change, BEFORE), *after = side_text(change, AFTER);

        if (sign * bytes_of(change) <=
            MAX(least_bytes, LEAST_SHARE_OF_HOLDER * (double)change->bytes[BEFORE]))
            continue;
        if (!count++)
            fprintf(out, "\nHolders that %s:\n", sign > 0 ? "grew" : "shrank");
        if (count > top)
            continue;
        page_print(out, 2, 4, "%c%s: %s -> %s", sign > 0 ? '+' : '-',
                   bytes_text(llround(fabs(bytes_of(change)))).text, before, after);
        text_write_holder_path(out, 6, change->holder);
    }
    if (count > top)
        page_print(out, 2, 0, "... and %u more. Raise --top to see them.", count - top);
    else if (!count)
        fprintf(out, "\nNo holder %s.\n", sign > 0 ? "grew" : "shrank");
}

void diff_write_holders(FILE *out, const struct jvm_report *before, const struct jvm_report *after, guint top)
{
    g_autoptr(GArray) changes =
        pair_holders((const struct heap_survey *const[]){before->survey, after->survey});
    uint64_t first = heap_survey_reachable(before->survey).bytes,
             second = heap_survey_reachable(after->survey).bytes;

    page_print(out, 0, 0,
               "What is reachable went from %s to %s. A survey has sizes and no rates, so compare two traces "
               "to tell whether a leak is fixed.",
               bytes_text(first).text, bytes_text(second).text);
    fputc('\n', out);
    text_write_survey_source(out, before);
    text_write_survey_source(out, after);
    write_changes(out, changes, 1, LEAST_SHARE_OF_HEAP * (double)MAX(first, second), top);
    write_changes(out, changes, -1, LEAST_SHARE_OF_HEAP * (double)MAX(first, second), top);
}
