#include "ledger/history.h"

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

uint64_t tally_created(const struct tally *tally)
{
    return tally->live + tally->queued + tally->freed + tally->unknown;
}

void tally_add(struct tally *total, const struct tally *part)
{
    total->live += part->live;
    total->queued += part->queued;
    total->freed += part->freed;
    total->unknown += part->unknown;
    total->live_bytes += part->live_bytes;
    total->queued_bytes += part->queued_bytes;
    total->oldest_age_s = MAX(total->oldest_age_s, part->oldest_age_s);
    total->oldest_queued_age_s = MAX(total->oldest_queued_age_s, part->oldest_queued_age_s);
}
