#include "ledger/ledger.h"

#include "ledger/estimates.h"
#include "ledger/history.h"

#define CROWDED_SHARE 0.5
#define FULL_SHARE 0.999

enum {
    NAME_BYTES_LIMIT = 128 << 20,
    FRUGAL_DIVISOR = 8,
    SITE_LIMIT = 200000,
    FRAME_LIMIT = 16000000,
    QUEUE_POINTS = 256,
    COLLECTION_POINTS = 256,
    SITE_POINTS = 48,
    CHARTED_ENTRIES = 4, /* most sites never have so many alive */
    DUMP_LIMIT = 4,
};

struct ledger {
    struct names *names;
    struct history history;
};

static struct ledger *new_ledger(guint divisor)
{
    struct ledger *ledger = g_new0(struct ledger, 1);

    ledger->names = names_new();
    names_limit(ledger->names, NAME_BYTES_LIMIT / divisor);
    ledger->history.sites = sites_new((struct site_limits){SITE_LIMIT / divisor, FRAME_LIMIT / divisor});
    ledger->history.dumps = dumps_new();
    ledger->history.latest.queue = (struct queue_reading){.read_at_s = -1, .thread.object_site = NO_SITE};
    examinations_init(&ledger->history.examinations);
    ledger_identify(ledger, (struct jvm_identity){0});
    return ledger;
}

struct ledger *ledger_new(void)
{
    return new_ledger(1);
}

struct ledger *ledger_new_frugal(void)
{
    return new_ledger(FRUGAL_DIVISOR);
}

void snapshot_clear(struct snapshot *snapshot)
{
    g_clear_pointer(&snapshot->tallies, g_array_unref);
    g_clear_pointer(&snapshot->objects, g_array_unref);
    g_clear_pointer(&snapshot->survey, heap_survey_unref);
    g_clear_pointer(&snapshot->keepings, g_array_unref);
    g_clear_pointer(&snapshot->gauges.parts, g_array_unref);
    g_clear_pointer(&snapshot->makers, g_array_unref);
    g_clear_pointer(&snapshot->constructors, g_array_unref);
    g_clear_pointer(&snapshot->queue.untracked, g_array_unref);
    g_clear_pointer(&snapshot->queue.thread.stack.frames, g_free);
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    snapshot_clear(&ledger->history.latest);
    series_clear(&ledger->history.queue_length);
    series_clear(&ledger->history.finalized);
    series_clear(&ledger->history.collections);
    series_clear(&ledger->history.old_collections);
    g_array_unref(ledger->history.dumps);
    examinations_clear(&ledger->history.examinations);
    totals_clear(&ledger->history.totals);
    sites_free(ledger->history.sites);
    names_free(ledger->names);
    g_free(ledger);
}

struct names *ledger_names(struct ledger *ledger)
{
    return ledger->names;
}

const struct history *ledger_history(const struct ledger *ledger)
{
    return &ledger->history;
}

void ledger_identify(struct ledger *ledger, struct jvm_identity identity)
{
    identity.java_version = names_string(ledger->names, identity.java_version ?: "unknown");
    identity.collector = names_string(ledger->names, identity.collector ?: "unknown");
    identity.unfollowed_because = names_string(ledger->names, identity.unfollowed_because);
    identity.main_class = names_string(ledger->names, identity.main_class);
    ledger->history.identity = identity;
}

void ledger_stop_following(struct ledger *ledger, const char *because)
{
    ledger->history.identity.unfollowed_because = names_string(ledger->names, because);
}

void ledger_note_stoppage(struct ledger *ledger, struct stoppage stoppage)
{
    ledger->history.stoppage = stoppage;
}

void ledger_note_exec(struct ledger *ledger)
{
    ledger->history.latest.jvm_ended = ledger->history.called_exec = true;
}

int ledger_site(struct ledger *ledger, const struct origin *origin)
{
    struct origin named = *origin;

    named.class_name = names_string(ledger->names, origin->class_name ?: UNKNOWN_NAME);
    return sites_intern(ledger->history.sites, &named)->index;
}

int ledger_site_if_room(struct ledger *ledger, const struct origin *origin)
{
    if (origin->source == SOURCE_SAMPLED && sites_fullness(ledger->history.sites) >= CROWDED_SHARE &&
        !sites_find(ledger->history.sites, origin))
        return NO_SITE;
    return ledger_site(ledger, origin);
}

int ledger_other_sites(struct ledger *ledger, const struct origin *like)
{
    return sites_other(ledger->history.sites, like)->index;
}

bool ledger_is_full(const struct ledger *ledger)
{
    return sites_fullness(ledger->history.sites) >= FULL_SHARE || names_are_full(ledger->names);
}

const struct origin *ledger_origin(const struct ledger *ledger, int site)
{
    return &sites_at(ledger->history.sites, site)->origin;
}

static uint64_t count_finalized(const struct history *history)
{
    uint64_t count = 0;

    for (guint i = 0; i < sites_count(history->sites); i++) {
        if (sites_at(history->sites, i)->origin.source == SOURCE_FINALIZABLE)
            count += history_tally(history, i).freed;
    }
    return count;
}

static void record_queue(struct history *history)
{
    const struct queue_reading *queue = &history->latest.queue;
    double previous_s = history->queue_length.length ? series_last(&history->queue_length).time_s : -1;

    if (queue->read_at_s < 0 || queue->read_at_s <= previous_s)
        return;
    series_add(&history->queue_length, queue->read_at_s, queue->length, QUEUE_POINTS);
    series_add(&history->finalized, queue->read_at_s, count_finalized(history), QUEUE_POINTS);

    for (guint i = 0; i < sites_count(history->sites); i++) {
        struct series *series = &sites_at(history->sites, i)->queued;
        uint64_t queued = history_tally(history, i).queued;

        if (!series->length && !queued)
            continue;
        if (!series->length && previous_s >= 0)
            series_add(series, previous_s, 0, SITE_POINTS);
        series_add(series, queue->read_at_s, queued, SITE_POINTS);
    }
}

static void record_left_open(struct history *history)
{
    const struct snapshot *latest = &history->latest;

    for (guint i = 0; i < sites_count(history->sites); i++) {
        struct site *site = sites_at(history->sites, i);
        struct tally tally = history_tally(history, i);
        double first_s = series_at(&history->totals.shifts[site->origin.resource].total, 0).time_s;

        if (!tally.left_open && !site->left_open.length)
            continue;
        if (!site->left_open.length && first_s < latest->time_s)
            series_add(&site->left_open, first_s, 0, SITE_POINTS);
        series_add(&site->left_open, latest->time_s, tally.left_open, SITE_POINTS);
    }
}

static void record_progress(struct history *history)
{
    const struct snapshot *latest = &history->latest;

    if (latest->time_s <= series_last(&history->collections).time_s)
        return;
    series_add(&history->collections, latest->time_s, latest->collections, COLLECTION_POINTS);
    series_add(&history->old_collections, latest->time_s, latest->old_collections, COLLECTION_POINTS);
    record_left_open(history);
    for (guint i = 0; i < sites_count(history->sites); i++) {
        struct series *series = &sites_at(history->sites, i)->live_bytes;
        struct tally tally = history_tally(history, i);

        if (series->length || tally.alive.entries >= CHARTED_ENTRIES)
            series_add(series, latest->time_s, tally_lasting(&tally).bytes, SITE_POINTS);
    }
}

void ledger_note_look(struct ledger *ledger, const char *class_name, int site)
{
    ledger->history.looks[ledger->history.look_count++ % LOOKS] = (struct look){class_name, site};
}

void ledger_record_dump(struct ledger *ledger, struct heap_dump dump)
{
    if (ledger->history.dumps->len == DUMP_LIMIT)
        g_array_remove_index(ledger->history.dumps, 0);
    g_array_append_val(ledger->history.dumps, dump);
    ledger->history.dumps_recorded++;
}

void ledger_record(struct ledger *ledger, struct snapshot snapshot)
{
    struct history *history = &ledger->history;

    if (snapshot.survey)
        totals_record_survey(&history->totals, snapshot.survey, snapshot.surveyed_at_s);
    totals_record(&history->totals, history->sites, &snapshot, &history->latest);
    snapshot_clear(&history->latest);
    examinations_record(&history->examinations, history->sites, ledger->names, &snapshot);
    estimates_correct(&snapshot, history->sites, &history->examinations);
    history->latest = snapshot;
    record_queue(history);
    record_progress(history);
}
