#include "output/summary.h"

#include "ledger/growth.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/text_survey.h"
#include "output/vocabulary.h"

/* A `new` inside the JDK is not a line that anyone can fix, so name the application's call instead. */
static void append_maker(GString *sentence, const struct origin *origin)
{
    struct stack stack = stack_from_new(origin);
    guint own = stack_first_application_frame(&stack);

    if (!stack.depth) {
        g_string_append(sentence, "made at an unknown line");
        return;
    }
    if (own == stack.depth)
        own = 0;

    g_autofree char *line = frame_text(stack.frames[own]);

    g_string_append_printf(sentence, "made %s %s", own ? "by the call at" : "at", line);
}

/* A factory's line is common to all its callers. Names the frame where this stack parts from the others, if
 * the whole finding shares it. */
static void append_caller(GString *sentence, const struct jvm_report *jvm, const struct origin *origin,
                          guint finding)
{
    struct stack stack = stack_from_line(origin);
    guint parting = stack.depth, shared = stack.depth;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);
        struct stack other = stack_from_line(site->origin);
        guint depth = stack_first_difference(&stack, &other);

        if (site->finding == finding)
            shared = MIN(shared, depth);
        else if (depth)
            parting = MIN(parting, depth);
    }
    if (parting < shared) {
        g_autofree char *caller = frame_text(stack.frames[parting]);

        g_string_append_printf(sentence, " via %s", caller);
    }
}

static void append_site(GString *sentence, const struct jvm_report *jvm, const struct site_report *site)
{
    g_string_append_printf(sentence, "%s ", site->origin->class_name);
    append_maker(sentence, site->origin);
    append_caller(sentence, jvm, site->origin, site->finding);
}

/* There must be one. */
static const struct site_report *first_finding(const struct jvm_report *jvm)
{
    return &g_array_index(jvm->findings, struct finding, 0).sum;
}

static const struct site_report *first_forgetful(const struct jvm_report *jvm)
{
    for (guint i = 0; i < jvm->findings->len; i++) {
        const struct site_report *sum = &g_array_index(jvm->findings, struct finding, i).sum;

        if (forgets_to_close(sum->origin, &sum->tally))
            return sum;
    }
    return NULL;
}

static guint count_leaks(const struct jvm_report *jvm)
{
    guint count = 0;

    for (guint i = 0; i < jvm->findings->len; i++)
        count += g_array_index(jvm->findings, struct finding, i).sum.verdict == VERDICT_LEAK;
    return count;
}

static void describe_stuck(GString *sentence, const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;

    g_string_append_printf(sentence, "The finalizer thread %s stuck", jvm->jvm_ended ? "was" : "is");
    if (queue->thread.object_class) {
        g_string_append_printf(sentence, " in %s.finalize(), on an object ", queue->thread.object_class);
        if (queue->finalizing_origin) {
            append_maker(sentence, queue->finalizing_origin);
            append_caller(sentence, jvm, queue->finalizing_origin, 0);
        } else {
            g_string_append(sentence, untracked_words(jvm));
        }
    }
    if (queue->length)
        g_string_append_printf(sentence, ", with %s waiting behind it",
                               counted_text(queue->length, "object").text);
    else
        g_string_append(sentence, ", with nothing waiting behind it yet");
}

static void describe_growing(GString *sentence, const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;
    const struct site_report *first = jvm->findings->len ? first_finding(jvm) : NULL;

    g_string_append_printf(sentence, "The finalizer queue %s growing by %s, to %s",
                           jvm->jvm_ended ? "was" : "keeps", rate_text(queue->trend.per_second).text,
                           counted_text(queue->length, "object").text);
    if (queue->thread.activity != FINALIZER_UNSEEN)
        g_string_append(sentence, " (its thread is not stuck, only slower than the producers)");
    if (first && first->verdict == VERDICT_BACKLOG) {
        g_string_append_printf(sentence, "; %s of the growth is ", share_text(first->growth_share).text);
        append_site(sentence, jvm, first);
    } else if (jvm->hidden_suspects) {
        g_string_append(sentence, "; --class hides the sites that pile up in it");
    } else if (queue->untracked_total > queue->length / 2) {
        g_string_append_printf(sentence, "; most are %s, so they have no site, and %s leads",
                               untracked_words(jvm),
                               g_array_index(queue->untracked, struct class_count, 0).class_name);
    } else {
        g_string_append(sentence, "; no single site stands out yet");
    }
}

static void append_growth(GString *sentence, const struct jvm_report *jvm, const struct site_report *site)
{
    append_site(sentence, jvm, site);
    if (site->origin->resource == RESOURCE_DESCRIPTOR && site->tally.left_open)
        g_string_append_printf(sentence, " grows by about %s descriptors a minute",
                               rough_text(site->growth.objects_per_s * 60).text);
    else if (site->tally.left_open)
        g_string_append_printf(sentence, " grows by about %s a minute",
                               per_minute_text(site->growth.bytes_per_s).text);
    else if ((site->origin->source == SOURCE_FINALIZABLE || site->origin->resource > RESOURCE_MEMORY) &&
             !site->tally.estimated)
        g_string_append_printf(
            sentence, " grows by %s %ss a minute, to %s", rough_text(site->growth.objects_per_s * 60).text,
            resource_words(site->origin->resource)->noun, count_text(site->tally.live).text);
    else
        g_string_append_printf(
            sentence, " grows by %s a minute, to %s%s", per_minute_text(site->growth.bytes_per_s).text,
            site->tally.estimated ? "about " : "", bytes_text(site->tally.live_bytes).text);
}

static void describe_leak(GString *sentence, const struct jvm_report *jvm)
{
    const struct site_report *first = first_finding(jvm);
    double until_full_s = first->origin->resource ? seconds_until_limit(jvm, first)
                                                  : seconds_until_full(jvm, jvm->heap.growth_bytes_per_s);

    g_string_append(sentence, "Leak: ");
    append_growth(sentence, jvm, first_finding(jvm));
    if (count_leaks(jvm) > 1)
        g_string_append_printf(sentence, " (the fastest of %u leaking lines)", count_leaks(jvm));
    if (!jvm->jvm_ended && until_full_s >= 0 && until_full_s < FORECAST_LIMIT_S)
        g_string_append_printf(sentence, "; at its present rate %s%s in %s",
                               first->origin->resource ? "it " : "",
                               first->origin->resource ? limit_words(first->origin) : "the heap is full",
                               duration_text(until_full_s).text);
}

static void describe_unconfirmed(GString *sentence, const struct jvm_report *jvm)
{
    g_string_append(sentence, "Unconfirmed growth: ");
    append_growth(sentence, jvm, first_finding(jvm));
    g_string_append_printf(sentence, ", but %s", doubt_words(first_finding(jvm)->doubt)->cause);
}

static void describe_calm(GString *sentence, const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;
    struct quantity length = counted_text(queue->length, "object");

    if (jvm->heap.growth_bytes_per_s > 0 && !jvm->filtered) {
        g_string_append_printf(sentence, "No site found, but the heap keeps growing by %s a minute%s",
                               per_minute_text(jvm->heap.growth_bytes_per_s).text,
                               sampling_is_scarce(&jvm->sampling) ? " and samples are scarce" : "");
        return;
    }
    if (jvm_kept_losing_track(jvm)) {
        g_string_append(sentence,
                        "No verdict on the heap: collections came too fast to follow within --max-cpu");
        return;
    }
    if (queue->read_at_s < 0) {
        g_string_append(sentence, "No verdict: the finalizer queue could not be read");
        return;
    }
    if (queue->trend.direction == TREND_UNKNOWN) {
        g_string_append_printf(sentence,
                               "No verdict yet: the finalizer queue holds %s, but was not watched for long "
                               "enough to show a trend",
                               length.text);
        return;
    }
    g_string_append_printf(sentence,
                           "No suspect%s: no site was seen to keep growing, and the finalizer queue ",
                           jvm->filtered                           ? " under --class"
                           : jvm->old_collections < WINDOW_MOMENTS ? " so far"
                                                                   : "");
    if (queue->trend.direction == TREND_EMPTY)
        g_string_append(sentence, "is empty");
    else
        g_string_append_printf(sentence, "holds %s and %s", length.text,
                               queue->trend.direction == TREND_SHRINKING ? "is being worked off"
                                                                         : "shows no lasting growth");
}

static void describe_survivors(GString *sentence, const struct jvm_report *jvm)
{
    const struct site_report *first = jvm->findings->len ? first_finding(jvm) : NULL;

    if (jvm->hidden_suspects) {
        g_string_append_printf(sentence, "; --class hides %s",
                               counted_text(jvm->hidden_suspects, "suspect").text);
    } else if (first_forgetful(jvm)) {
        g_string_append(sentence, "; but close() is forgotten for ");
        append_site(sentence, jvm, first_forgetful(jvm));
    } else if (first && first->tally.live && !first->tally.estimated) {
        g_string_append_printf(sentence, "; the first site holds %s of ", count_text(first->tally.live).text);
        append_site(sentence, jvm, first);
    } else if (!tally_created(&jvm->total)) {
        g_string_append(sentence, "; no object was seen being created");
    } else if (!first) {
        g_string_append(sentence, "; no site matches --class");
    }
}

char *summary_sentence(const struct jvm_report *jvm)
{
    GString *sentence = g_string_new(NULL);
    enum verdict worst = jvm->findings->len ? first_finding(jvm)->verdict : VERDICT_OK;
    bool stuck = jvm->queue.thread.activity == FINALIZER_STUCK;

    if (jvm->is_untraced) {
        survey_append_summary(sentence, jvm);
    } else if (stuck || jvm->queue.trend.direction == TREND_GROWING) {
        (stuck ? describe_stuck : describe_growing)(sentence, jvm);
        if (count_leaks(jvm))
            g_string_append_printf(sentence, "; see also %s below",
                                   counted_text(count_leaks(jvm), "leak").text);
    } else if (jvm->identity.symbols_wanted) {
        g_string_append(
            sentence,
            "No verdict: libjvm.so has no symbols, so only the finalizer queue and its thread can be seen");
    } else if (jvm->identity.unfollowed_because) {
        g_string_append_printf(sentence, "No verdict: %s, so this report only counts what each line creates",
                               jvm->identity.unfollowed_because);
    } else if (jvm_never_ran(jvm)) {
        g_string_append(sentence, "No verdict: the JVM was stopped or frozen for the whole trace");
    } else if (worst == VERDICT_LEAK) {
        describe_leak(sentence, jvm);
    } else if (worst == VERDICT_UNCONFIRMED) {
        describe_unconfirmed(sentence, jvm);
    } else {
        describe_calm(sentence, jvm);
        describe_survivors(sentence, jvm);
    }
    if (jvm->called_exec)
        g_string_append(sentence, "; then the JVM called exec, which ended the trace");
    g_string_append_c(sentence, '.');
    return g_string_free(sentence, false);
}
