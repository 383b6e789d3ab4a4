#include "ledger/backlog.h"

/* Less than this is a stray object or two, caught in other sites' backlog. */
#define MIN_PILE 3
/* A site's own stretch of time is chosen to fit its rise, so it has to show more. */
#define MIN_LATE_PILE 10

static uint64_t excess(uint64_t value, uint64_t base)
{
    return value > base ? value - base : 0;
}

static uint64_t steady_rise_since(const struct series *queued, double since_s)
{
    struct floors floors = floors_since(queued, since_s);

    return series_last(queued).time_s - since_s >= TREND_MIN_SPAN_S ? floors_steady_rise(&floors) : 0;
}

/* The blocker's site is a suspect even with nothing behind it: nothing in this JVM can be finalized. */
static uint64_t judge_behind_blocker(struct site_report *site, const struct series *queued, double since_s)
{
    if (site->waiting || site->blocker)
        site->verdict = VERDICT_BACKLOG;
    return excess(site->waiting, series_at(queued, since_s).value);
}

static uint64_t judge_in_growing_queue(struct site_report *site, const struct series *queued, double since_s)
{
    struct floors floors = floors_since(queued, since_s);
    double own_since_s = last_low_s(queued);
    uint64_t late_rise = own_since_s > since_s ? steady_rise_since(queued, own_since_s) : 0;

    if (floors_steady_rise(&floors) >= MIN_PILE || late_rise >= MIN_LATE_PILE)
        site->verdict = VERDICT_BACKLOG;
    return MAX(excess(floors.late.value, floors.early.value), late_rise);
}

void backlog_judge(struct jvm_report *jvm, const struct history *history)
{
    const struct finalizer_thread *thread = &jvm->queue.thread;
    bool stuck = thread->activity == FINALIZER_STUCK;
    struct trend trend = stuck ? trend_of_length(&history->queue_length)
                               : trend_of_floor(&history->queue_length, &history->finalized);
    g_autofree uint64_t *rises = g_new0(uint64_t, jvm->sites->len);
    uint64_t total_rise = 0;

    jvm->queue.trend = trend;
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);
        const struct series *queued = &sites_at(history->sites, site->index)->queued;
        bool in_finalize = thread->object_class && thread->object_site == site->index;

        site->blocker = stuck && in_finalize;
        site->waiting = excess(site->tally.queued, in_finalize);
        if (stuck)
            rises[i] = judge_behind_blocker(site, queued, trend.since_s);
        else if (trend.direction == TREND_GROWING && site->waiting)
            rises[i] = judge_in_growing_queue(site, queued, trend.since_s);
        total_rise += rises[i];
    }
    /* Shares add up to less than the whole where untracked objects are part of the growth. */
    for (guint i = 0; trend.rise && i < jvm->sites->len; i++) {
        struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);

        site->growth_share = (double)rises[i] / MAX(total_rise, trend.rise);
        if (site->verdict == VERDICT_BACKLOG && site->tally.queued) {
            site->growth.objects_per_s = site->growth_share * trend.per_second;
            site->growth.bytes_per_s =
                site->growth.objects_per_s * site->tally.queued_bytes / site->tally.queued;
        }
    }
}
