#include "ledger/report.h"

#include "accounts/accounts.h"
#include "judge/curves.h"
#include "judge/judge.h"
#include "ledger/findings.h"
#include "ledger/gains.h"
#include "ledger/ownership.h"
#include "ledger/ranking.h"
#include "ledger/signs.h"

#define NO_TIME_S 0.01
#define OUTDATED_SURVEY_S 10.0
#define ENOUGH_TO_JUDGE_S 300.0
#define FEW_SAMPLES 200
#define MUCH_MISSED_SHARE 0.25

static void clear_site(struct site_report *site)
{
    g_clear_pointer(&site->objects, g_array_unref);
    g_clear_pointer(&site->makers, g_array_unref);
    g_clear_pointer(&site->constructors, g_array_unref);
    series_clear(&site->live_bytes);
    series_clear(&site->queued);
    series_clear(&site->left_open);
    g_clear_pointer(&site->keepings, g_array_unref);
    for (enum examiner examiner = 0; examiner < EXAMINERS; examiner++)
        g_clear_pointer(&site->levels[examiner], g_array_unref);
}

static void clear_jvm(gpointer data)
{
    struct jvm_report *jvm = data;

    for (guint i = 0; i < jvm->sites->len; i++) {
        clear_site(&g_array_index(jvm->sites, struct site_report, i));
    }
    g_clear_pointer(&jvm->findings, g_array_unref);
    g_array_unref(jvm->sites);
    g_array_unref(jvm->classes);
    g_array_unref(jvm->unmatched_globs);
    g_array_unref(jvm->queue.untracked);
    g_free(jvm->queue.thread.stack.frames);
    series_clear(&jvm->queue.series);
    series_clear(&jvm->queue.finalized);
    g_array_unref(jvm->queue.looked_at);
    for (enum examiner examiner = 0; examiner < EXAMINERS; examiner++)
        g_array_unref(jvm->moments[examiner]);
    totals_clear(&jvm->totals);
    g_clear_pointer(&jvm->gauges.parts, g_array_unref);
    series_clear(&jvm->collection_series);
    series_clear(&jvm->old_collection_series);
    g_array_unref(jvm->dumps);
    heap_survey_unref(jvm->survey);
}

struct report *report_new(void)
{
    struct report *report = g_new0(struct report, 1);

    report->jvms = g_array_new(false, false, sizeof(struct jvm_report));
    g_array_set_clear_func(report->jvms, clear_jvm);
    return report;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    g_array_unref(report->jvms);
    g_clear_pointer(&report->keepsakes, g_ptr_array_unref);
    g_free(report);
}

static void count_class(GArray *classes, GHashTable *positions, const char *name, uint64_t count)
{
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, name)); /* counted from 1 */

    if (!position) {
        position = g_array_append_vals(classes, &(struct class_count){name, 0}, 1)->len;
        g_hash_table_insert(positions, (gpointer)name, GUINT_TO_POINTER(position));
    }
    g_array_index(classes, struct class_count, position - 1).count += count;
}

static GArray *count_looks(const struct history *history)
{
    GArray *classes = g_array_new(false, true, sizeof(struct class_count));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < MIN(history->look_count, LOOKS); i++)
        count_class(classes, positions, history->looks[i].class_name, 1);
    rank_classes(classes);
    return classes;
}

static struct queue_report copy_queue(const struct history *history)
{
    const struct queue_reading *reading = &history->latest.queue;
    const struct finalizer_thread *thread = &reading->thread;
    struct queue_report queue = {
        .read_at_s = reading->read_at_s,
        .length = reading->length,
        .predates_collection = reading->predates_collection,
        .series = series_copy(&history->queue_length),
        .finalized = series_copy(&history->finalized),
        .looks = MIN(history->look_count, LOOKS),
        .looked_at = count_looks(history),
        .untracked = g_array_new(false, false, sizeof(struct class_count)),
        .thread = *thread,
    };

    queue.thread.stack.frames =
        g_memdup2(thread->stack.frames, thread->stack.depth * sizeof(*thread->stack.frames));
    if (thread->object_class && (guint)thread->object_site < sites_count(history->sites))
        queue.finalizing_origin = &sites_at(history->sites, thread->object_site)->origin;
    if (reading->untracked)
        g_array_append_vals(queue.untracked, reading->untracked->data, reading->untracked->len);
    rank_classes(queue.untracked);
    for (guint i = 0; i < queue.untracked->len; i++)
        queue.untracked_total += g_array_index(queue.untracked, struct class_count, i).count;
    return queue;
}

static void list_sites(struct jvm_report *jvm, const struct history *history)
{
    const struct finalizer_thread *thread = &jvm->queue.thread;

    jvm->sites = g_array_new(false, false, sizeof(struct site_report));
    for (guint i = 0; i < sites_count(history->sites); i++) {
        const struct site *site = sites_at(history->sites, i);
        struct site_report entry = {
            .origin = &site->origin,
            .index = site->index,
            .folded = site->folded,
            .tally = history_tally(history, i),
        };
        bool in_finalize = thread->object_class && thread->object_site == site->index;

        if (entry.tally.live || entry.tally.queued)
            entry.collections_survived =
                history_collections_since(history, history->latest.time_s - entry.tally.oldest_age_s);
        if (site->folded)
            jvm->folded_objects += tally_created(&entry.tally);
        if (!tally_created(&entry.tally))
            continue;
        entry.live_bytes = series_copy(&site->live_bytes);
        entry.queued = series_copy(&site->queued);
        entry.left_open = series_copy(&site->left_open);
        for (enum examiner examiner = 0; examiner < EXAMINERS; examiner++)
            entry.levels[examiner] = timeline_copy_levels(&history->examinations.timelines[examiner], site);
        entry.blocker = in_finalize && thread->activity == FINALIZER_STUCK;
        entry.waiting = entry.tally.queued - MIN(entry.tally.queued, in_finalize);
        g_array_append_val(jvm->sites, entry);
    }
}

static GArray *count_classes(const GArray *sites)
{
    GArray *classes = g_array_new(false, true, sizeof(struct class_count));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < sites->len; i++) {
        const struct site_report *site = &g_array_index(sites, struct site_report, i);

        count_class(classes, positions, site->origin->class_name, tally_created(&site->tally));
    }
    rank_classes(classes);
    return classes;
}

static void apply_filter(struct jvm_report *jvm, const struct class_filter *filter)
{
    guint kept = 0;

    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report site = g_array_index(jvm->sites, struct site_report, i);

        if (class_filter_passes(filter, site.origin->class_name)) {
            g_array_index(jvm->sites, struct site_report, kept++) = site;
        } else {
            clear_site(&site);
            jvm->hidden_sites++;
            jvm->hidden_suspects += verdict_is_suspect(site.verdict);
        }
    }
    g_array_set_size(jvm->sites, kept);
    g_clear_pointer(&jvm->unmatched_globs, g_array_unref);
    jvm->unmatched_globs = class_filter_unmatched(filter, jvm->classes, jvm->queue.untracked);
}

static void append_row(GArray **list, const void *row, guint size)
{
    if (!*list)
        *list = g_array_new(false, false, size);
    g_array_append_vals(*list, row, 1);
}

/* Hands each site its rows of the snapshot's lists. */
static void list_details(struct jvm_report *jvm, const struct history *history)
{
    const struct snapshot *latest = &history->latest;
    const GArray *keepings = history->examinations.keepings;
    guint site_count = sites_count(history->sites);
    g_autofree struct site_report **by_index = g_new0(struct site_report *, site_count);

    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);

        by_index[site->index] = site;
    }
    for (guint i = 0; i < jvm->queue.looks; i++) {
        if ((guint)history->looks[i].site < site_count && by_index[history->looks[i].site])
            by_index[history->looks[i].site]->looks++;
    }
    for (guint i = 0; keepings && i < keepings->len; i++) {
        const struct keeping *row = &g_array_index(keepings, struct keeping, i);

        if ((guint)row->site < site_count && by_index[row->site])
            append_row(&by_index[row->site]->keepings, row, sizeof(*row));
    }
    for (guint i = 0; latest->objects && i < latest->objects->len; i++) {
        const struct tracked_object *row = &g_array_index(latest->objects, struct tracked_object, i);

        if ((guint)row->site < site_count && by_index[row->site])
            append_row(&by_index[row->site]->objects, row, sizeof(*row));
    }
    for (guint i = 0; latest->makers && i < latest->makers->len; i++) {
        const struct maker *row = &g_array_index(latest->makers, struct maker, i);

        if ((guint)row->site < site_count && by_index[row->site])
            append_row(&by_index[row->site]->makers, row, sizeof(*row));
    }
    for (guint i = 0; latest->constructors && i < latest->constructors->len; i++) {
        const struct constructor_count *row =
            &g_array_index(latest->constructors, struct constructor_count, i);

        if ((guint)row->site < site_count && by_index[row->site])
            append_row(&by_index[row->site]->constructors, row, sizeof(*row));
    }
    for (guint i = 0; i < jvm->sites->len; i++) {
        rank_makers(g_array_index(jvm->sites, struct site_report, i).makers);
        rank_constructors(g_array_index(jvm->sites, struct site_report, i).constructors);
    }
}

/* One object may own a few descriptors or mappings, but any number of bytes or classes. */
static double least_wrappers(const struct history *history, enum account_kind kind)
{
    const double most_per_wrapper = 8;

    return account_row(kind)->is_in_bytes || kind == ACCOUNT_CLASSES
               ? 0
               : series_rise_since(&history->totals.used[kind], 0) / most_per_wrapper;
}

/* Where several holders have one key, the largest has the curve of all. */
static void copy_examinations(struct jvm_report *jvm, const struct history *history)
{
    const struct examinations *examinations = &history->examinations;
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);

    for (enum examiner examiner = 0; examiner < EXAMINERS; examiner++)
        jvm->moments[examiner] = timeline_copy_moments(&examinations->timelines[examiner]);
    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++)
        jvm->accounts[kind].holder =
            gains_holder(examinations, account_row(kind)->wrapper, least_wrappers(history, kind));
    jvm->totals.steady_capacity = gains_capacity(examinations);
    jvm->accounts[ACCOUNT_CLASSES].holder =
        gains_holder(examinations, WRAPPER_LOADER, 0) ?: jvm->accounts[ACCOUNT_CLASSES].holder;
    jvm->survey = examinations->survey ? heap_survey_copy(examinations->survey) : NULL;
    for (guint rank = 1; heap_survey_holder(jvm->survey, rank); rank++) {
        struct holder *holder = heap_survey_holder(jvm->survey, rank);

        if (g_hash_table_add(keys, (gpointer)holder->key))
            holder->levels = timeline_copy_levels(&examinations->timelines[BY_SURVEY], holder->key);
    }
}

const struct jvm_report *report_add_jvm(struct report *report, const struct ledger *ledger,
                                        const struct class_filter *filter)
{
    const struct history *history = ledger_history(ledger);
    const struct snapshot *latest = &history->latest;
    struct jvm_report jvm = {
        .identity = history->identity,
        .duration_s = latest->time_s + history->stoppage.total_s,
        .stoppage = history->stoppage,
        .collections = latest->collections,
        .old_collections = latest->old_collections,
        .collection_series = series_copy(&history->collections),
        .old_collection_series = series_copy(&history->old_collections),
        .dumps = dumps_new(),
        .jvm_ended = latest->jvm_ended,
        .called_exec = history->called_exec,
        .objects_listed = latest->objects != NULL,
        .queue = copy_queue(history),
        .heap = {latest->heap.used_bytes, latest->heap.floor_bytes, latest->heap.ran_out_at_s, 0},
        .unsurveyed_because = latest->unsurveyed_because,
        .native = latest->native,
        .totals = totals_copy(&history->totals),
        .gauges = latest->gauges,
        .sampling = latest->sampling,
        .filtered = class_filter_is_set(filter),
        .app_packages = class_filter_app_packages(filter),
        .total = history_total(history),
    };

    if (jvm.gauges.parts)
        g_array_ref(jvm.gauges.parts);
    memcpy(jvm.lost, latest->lost, sizeof(jvm.lost));
    jvm.lost[LOSS_DUMP_FORGOTTEN] = history->dumps_recorded - history->dumps->len;
    g_array_append_vals(jvm.dumps, history->dumps->data, history->dumps->len);
    for (guint i = 0; i < jvm.dumps->len; i++)
        g_array_ref(g_array_index(jvm.dumps, struct heap_dump, i).objects);
    list_sites(&jvm, history);
    list_details(&jvm, history);
    copy_examinations(&jvm, history);
    judge_jvm(&jvm);
    jvm.classes = count_classes(jvm.sites);
    apply_filter(&jvm, filter);
    rank_sites(jvm.sites); /* pairing depends on the order, and the order on the pairs */
    owners_match(jvm.sites);
    rank_sites(jvm.sites);
    jvm.findings = findings_of(jvm.sites);
    g_array_append_val(report->jvms, jvm);
    return &g_array_index(report->jvms, struct jvm_report, report->jvms->len - 1);
}

void report_add_survey(struct report *report, struct jvm_identity identity, struct heap_survey *survey,
                       struct gauge_reading gauges)
{
    struct jvm_report jvm = {
        .identity = identity,
        .dumps = dumps_new(),
        .queue = {.read_at_s = -1,
                  .untracked = g_array_new(false, false, sizeof(struct class_count)),
                  .looked_at = g_array_new(false, false, sizeof(struct class_count))},
        .survey = survey,
        .gauges = gauges,
        .is_untraced = true,
        .sites = g_array_new(false, false, sizeof(struct site_report)),
        .classes = g_array_new(false, false, sizeof(struct class_count)),
        .unmatched_globs = g_array_new(false, false, sizeof(struct unmatched_glob)),
    };

    for (enum examiner examiner = 0; examiner < EXAMINERS; examiner++)
        jvm.moments[examiner] = g_array_new(false, false, sizeof(struct moment));
    for (enum account_kind kind = 0; kind < ACCOUNTS; kind++)
        jvm.accounts[kind].verdict = VERDICT_OK;
    if (identity.pid && !survey->dump_name)
        jvm.gauges.accounts[ACCOUNT_ZLIB_STREAMS].used = survey->held_wrappers[WRAPPER_STREAM];
    jvm.identity.attached_unix_ms = survey->taken_unix_ms;
    jvm.findings = findings_of(jvm.sites);
    g_array_append_val(report->jvms, jvm);
}

void report_restore_jvm(struct jvm_report *jvm, const struct class_filter *filter)
{
    for (guint i = 0; i < jvm->queue.untracked->len; i++)
        jvm->queue.untracked_total += g_array_index(jvm->queue.untracked, struct class_count, i).count;
    jvm->app_packages = class_filter_app_packages(filter) ?: jvm->app_packages;
    if (class_filter_is_set(filter)) {
        jvm->filtered = true;
        apply_filter(jvm, filter);
    }
    owners_match(jvm->sites);
    jvm->findings = findings_of(jvm->sites);
}

double site_kept_bytes(const struct site_report *site)
{
    double bytes = 0;

    for (guint i = 0; site->keepings && i < site->keepings->len; i++)
        bytes += g_array_index(site->keepings, struct keeping, i).held.bytes;
    return bytes;
}

double site_correction(const struct site_report *site)
{
    double kept = site->origin->source == SOURCE_SAMPLED ? site_kept_bytes(site) : 0;

    return kept > 0 ? MIN((double)site->tally.live_bytes / kept, 1) : 1;
}

const struct keeping *site_largest_keeping(const struct site_report *site)
{
    const struct keeping *largest = NULL;

    for (guint i = 0; site->keepings && i < site->keepings->len; i++) {
        const struct keeping *keeping = &g_array_index(site->keepings, struct keeping, i);

        if (!largest || keeping->held.bytes > largest->held.bytes)
            largest = keeping;
    }
    return largest;
}

bool jvm_is_blocked(const struct jvm_report *jvm)
{
    return jvm->queue.thread.activity == FINALIZER_STUCK && (jvm->queue.length || !jvm->jvm_ended);
}

uint64_t heap_held_bytes(const struct jvm_report *jvm)
{
    return jvm->survey ? jvm->survey->held[GRIP_STRONG].bytes : jvm->heap.floor_bytes ?: jvm->heap.used_bytes;
}

/* Under --class the question is about those classes alone. */
const struct holder *jvm_growing_holder(const struct jvm_report *jvm)
{
    const struct holder *first =
        jvm->is_untraced || jvm->filtered ? NULL : heap_survey_holder(jvm->survey, 1);

    return first && first->verdict != VERDICT_OK ? first : NULL;
}

enum verdict jvm_verdict(const struct jvm_report *jvm)
{
    struct account accounts[ACCOUNTS];
    enum verdict worst = accounts_read(jvm, accounts) ? accounts[0].verdict : VERDICT_OK;

    return jvm->sites->len ? MIN(worst, report_site(jvm, 0)->verdict) : worst;
}

bool jvm_has_suspect(const struct jvm_report *jvm)
{
    return verdict_is_suspect(jvm_verdict(jvm));
}

bool report_has_suspect(const struct report *report)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        if (jvm_has_suspect(&g_array_index(report->jvms, struct jvm_report, i)))
            return true;
    }
    return false;
}

double jvm_running_s(const struct jvm_report *jvm)
{
    return MAX(jvm->duration_s - jvm->stoppage.total_s, 0);
}

bool jvm_never_ran(const struct jvm_report *jvm)
{
    return jvm->stoppage.total_s > 0 && jvm_running_s(jvm) < NO_TIME_S;
}

bool jvm_lost_sight_of_heap(const struct jvm_report *jvm)
{
    return (double)jvm->lost[LOSS_FOLLOWING_RESTED] * ENOUGH_TO_JUDGE_S > jvm_running_s(jvm) &&
           (!jvm_was_surveyed_enough(jvm) || jvm->unsurveyed_because);
}

const char *jvm_blind_because(const struct jvm_report *jvm)
{
    return jvm->identity.symbols_wanted ? "libjvm.so has no symbols" : jvm->identity.unfollowed_because;
}

uint64_t jvm_unexplained_finalizer_bytes(const struct jvm_report *jvm)
{
    uint64_t bytes = jvm->survey && jvm->queue.read_at_s < 0 ? jvm->survey->held[GRIP_FINALIZER].bytes : 0;

    return (double)bytes >= HEAP_FLOOR_BYTES ? bytes : 0;
}

uint64_t jvm_surveys(const struct jvm_report *jvm)
{
    const GArray *moments = jvm->moments[BY_SURVEY];

    return moments->len ? g_array_index(moments, struct moment, moments->len - 1).number + 1 : 0;
}

double jvm_survey_age_s(const struct jvm_report *jvm)
{
    const GArray *moments = jvm->moments[BY_SURVEY];

    return moments->len ? jvm_running_s(jvm) - g_array_index(moments, struct moment, moments->len - 1).time_s
                        : 0;
}

bool jvm_survey_is_outdated(const struct jvm_report *jvm)
{
    return jvm_survey_age_s(jvm) > MAX(jvm_running_s(jvm) / 2, OUTDATED_SURVEY_S);
}

bool jvm_was_surveyed_enough(const struct jvm_report *jvm)
{
    return jvm->moments[BY_SURVEY]->len >= FEWEST_EXAMINATIONS && !jvm->filtered &&
           !jvm_survey_is_outdated(jvm);
}

bool verdict_is_suspect(enum verdict verdict)
{
    return verdict == VERDICT_BACKLOG || verdict == VERDICT_LEAK;
}

double seconds_until_full(const struct jvm_report *jvm, double bytes_per_s)
{
    uint64_t limit = jvm->identity.heap_max_bytes, held = heap_held_bytes(jvm);

    if (jvm_survey_is_outdated(jvm))
        held = MAX(held, jvm->heap.floor_bytes);
    return bytes_per_s > 0 && limit ? (limit - MIN(held, limit)) / bytes_per_s : -1;
}

double site_pace(const struct site_report *site)
{
    return account_row(origin_row(site->origin)->account)->is_in_bytes ? site->growth.bytes_per_s
                                                                       : site->growth.objects_per_s;
}

double seconds_until_limit(const struct jvm_report *jvm, const struct site_report *site)
{
    return site->origin->resource
               ? seconds_until_spent(jvm->gauges.accounts[origin_row(site->origin)->account], site_pace(site))
               : seconds_until_full(jvm, site->growth.bytes_per_s);
}

/* What a Cleaner opens for itself, it also closes. */
bool forgets_to_close(const struct origin *origin, const struct tally *tally)
{
    return resource_row(origin->resource)->has_close && (tally->cleaned || tally->queued_open) &&
           !stack_cleans_up(&origin->stack);
}

bool sampling_misses_much(const struct sampling *sampling)
{
    return sampling->missed_bytes > MUCH_MISSED_SHARE * (sampling->missed_bytes + sampling->covered_bytes);
}

bool sampling_is_scarce(const struct sampling *sampling)
{
    return sampling->state == SAMPLING_ON &&
           (sampling->kept < FEW_SAMPLES || sampling->refills_unseen || sampling_misses_much(sampling));
}
