#include "ledger/history.h"

#include <math.h>

static void clear_dump(gpointer dump)
{
    g_array_unref(((struct heap_dump *)dump)->objects);
}

GArray *dumps_new(void)
{
    GArray *dumps = g_array_new(false, true, sizeof(struct heap_dump));

    g_array_set_clear_func(dumps, clear_dump);
    return dumps;
}

struct tally history_tally(const struct history *history, guint site)
{
    const GArray *tallies = history->latest.tallies;

    return tallies && site < tallies->len ? g_array_index(tallies, struct tally, site) : (struct tally){0};
}

struct tally history_total(const struct history *history)
{
    struct tally total = {0};

    for (guint i = 0; i < sites_count(history->sites); i++) {
        struct tally tally = history_tally(history, i);

        tally_add(&total, &tally);
    }
    return total;
}

uint64_t history_collections_since(const struct history *history, double time_s)
{
    struct point before = {0};

    for (guint i = 0; i < history->collections.length; i++) {
        struct point after = history->collections.points[i];

        if (after.time_s > MAX(time_s, 0)) {
            double share = (after.time_s - MAX(time_s, 0)) / (after.time_s - before.time_s);

            return history->latest.collections - after.value + llround(share * (after.value - before.value));
        }
        before = after;
    }
    return 0;
}

uint64_t tally_created(const struct tally *tally)
{
    return tally->live + tally->queued + tally->freed + tally->unknown;
}

bool tally_holds_nothing(const struct tally *tally)
{
    return tally->freed == tally_created(tally);
}

void estimate_add(struct estimate *total, const struct estimate *part)
{
    total->entries += part->entries;
    total->objects += part->objects;
    total->bytes += part->bytes;
    total->objects_variance += part->objects_variance;
    total->bytes_variance += part->bytes_variance;
}

struct estimate estimate_part(const struct estimate *whole, double share)
{
    return (struct estimate){(uint64_t)ceil((double)whole->entries * share), whole->objects * share,
                             whole->bytes * share, whole->objects_variance * share,
                             whole->bytes_variance * share};
}

void tally_add(struct tally *total, const struct tally *part)
{
    total->live += part->live;
    total->queued += part->queued;
    total->freed += part->freed;
    total->unknown += part->unknown;
    total->departed_bytes += part->departed_bytes;
    total->cleaned += part->cleaned;
    total->left_open += part->left_open;
    total->left_open_bytes += part->left_open_bytes;
    total->left_open_early += part->left_open_early;
    total->queued_open += part->queued_open;
    total->live_bytes += part->live_bytes;
    total->young += part->young;
    total->young_bytes += part->young_bytes;
    total->queued_bytes += part->queued_bytes;
    total->oldest_age_s = MAX(total->oldest_age_s, part->oldest_age_s);
    total->oldest_queued_age_s = MAX(total->oldest_queued_age_s, part->oldest_queued_age_s);
    estimate_add(&total->alive, &part->alive);
    estimate_add(&total->survivors, &part->survivors);
    total->estimated |= part->estimated;
    total->top_frame_guessed |= part->top_frame_guessed;
}

struct amount tally_lasting(const struct tally *tally)
{
    return (struct amount){tally->live - MIN(tally->young, tally->live),
                           tally->live_bytes - MIN(tally->young_bytes, tally->live_bytes)};
}

double tally_mean_bytes(const struct tally *tally)
{
    return (double)(tally->live_bytes + tally->queued_bytes + tally->departed_bytes) /
           (double)MAX(tally_created(tally), 1);
}

double tally_mean_size(const struct tally *tally, enum resource resource)
{
    return resource_row(resource)->has_sizes ? MAX(tally_mean_bytes(tally), 1) : 1;
}

void tally_widen(struct tally *tally, double variance)
{
    tally->alive.objects_variance += variance;
    tally->alive.bytes_variance += variance * pow(tally_mean_bytes(tally), 2);
}

double margin_of(double variance)
{
    return 1.96 * sqrt(MAX(variance, 0));
}
