#include "output/summary.h"

#include "output/lead.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/summary_accounts.h"
#include "output/text_survey.h"
#include "output/vocabulary.h"

/* A `new` inside the JDK or a library is not a line that the reader can fix, so name their call instead. Code
 * that we only take for a library's keeps its line too. */
static void append_place(GString *sentence, const struct jvm_report *jvm, const struct origin *origin)
{
    struct stack stack = stack_from_new(origin);
    guint own = stack_marked_frame(jvm, &stack), first = stack_first_application_frame(&stack);

    if (!stack.depth) {
        g_string_append(sentence, "at an unknown line");
        return;
    }
    if (own == stack.depth)
        own = 0;

    g_autofree char *line = frame_text(stack.frames[own]);

    g_string_append_printf(sentence, "%s %s", own ? "by the call at" : "at", line);
    if (stack.frames[own]->line == LINE_NATIVE_METHOD && own + 1 < stack.depth) {
        g_autofree char *caller = frame_text(stack.frames[own + 1]);

        g_string_append_printf(sentence, ", called at %s", caller);
    } else if (first < own && is_library_class(stack.frames[first]->class_name)) {
        while (is_jdk_class(stack.frames[--own]->class_name) || stack.frames[own]->kind != FRAME_JAVA)
            continue;
        g_string_append_printf(sentence, " (into %s)", stack.frames[own]->class_name);
    } else if (first < own) {
        g_autofree char *inner = frame_text(stack.frames[first]);

        g_string_append_printf(sentence, " (which leads to %s)", inner);
    }
}

/* A factory's line is common to all its callers. Names the frame where this stack parts from the others, if
 * the whole finding shares it. */
static void append_caller(GString *sentence, const struct jvm_report *jvm, const struct origin *origin,
                          guint finding)
{
    struct stack stack = stack_from_own(jvm, origin);
    guint parting = stack.depth, shared = stack.depth;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);
        struct stack other = stack_from_own(jvm, site->origin);
        guint depth = stack_first_difference(&stack, &other);

        if (site->finding == finding)
            shared = MIN(shared, depth);
        else if (depth)
            parting = MIN(parting, depth);
    }
    /* Reflection changes its frames as it warms up. */
    if (parting < shared && !is_jdk_class(stack.frames[parting]->class_name) &&
        (parting > 1 || stack.frames[0]->line != LINE_NATIVE_METHOD)) {
        g_autofree char *caller = frame_text(stack.frames[parting]);

        g_string_append_printf(sentence, " via %s", caller);
    }
}

static void append_maker(GString *sentence, const struct jvm_report *jvm, const struct origin *origin,
                         guint finding)
{
    append_place(sentence, jvm, origin);
    append_caller(sentence, jvm, origin, finding);
}

/* A handle that has no class is named in angle brackets. */
static void append_site(GString *sentence, const struct jvm_report *jvm, const struct site_report *site)
{
    const char *name = site->origin->class_name;

    if (site->origin->source == SOURCE_NATIVE && *name == '<')
        g_string_append_printf(sentence, "what is %s ", making_word(origin_row(site->origin)->account));
    else
        g_string_append_printf(sentence, "%s made ", name);
    append_maker(sentence, jvm, site->origin, site->finding);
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

static bool holder_leaks(const struct jvm_report *jvm, guint rank)
{
    return jvm_growing_holder(jvm) && heap_survey_holder(jvm->survey, rank) &&
           heap_survey_holder(jvm->survey, rank)->verdict == VERDICT_LEAK;
}

/* A holder, the lines that feed it and the other indexes of its entries are one. */
static guint count_leaks(const struct jvm_report *jvm)
{
    guint count = 0;

    for (guint rank = 1; holder_leaks(jvm, rank); rank++) {
        const struct holder *holder = heap_survey_holder(jvm->survey, rank);

        count += holder->shared_bytes <= holder->retained_bytes || !holder_leaks(jvm, holder->shares_with) ||
                 holder->counted.bytes > holder_bytes(holder) / 2;
    }
    for (guint i = 0; i < jvm->findings->len; i++) {
        const struct site_report *sum = &g_array_index(jvm->findings, struct finding, i).sum;

        count += sum->verdict == VERDICT_LEAK && !holder_leaks(jvm, sum->holder);
    }
    return count;
}

static void describe_stuck(GString *sentence, const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;

    g_string_append_printf(sentence, "The finalizer thread %s stuck", jvm->jvm_ended ? "was" : "is");
    if (queue->thread.object_class) {
        g_string_append_printf(sentence, " in %s.finalize(), on an object ", queue->thread.object_class);
        if (queue->finalizing_origin) {
            g_string_append(sentence, "made ");
            append_maker(sentence, jvm, queue->finalizing_origin, 0);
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
        g_string_append(sentence, " (its thread is not stuck, only slower than they arrive)");
    if (first && first->verdict == VERDICT_BACKLOG) {
        if (first->finalizer_share > 0)
            g_string_append_printf(sentence, "; %s of its time goes to ",
                                   share_text(first->finalizer_share).text);
        else
            g_string_append_printf(sentence, "; %s of the growth is ", share_text(first->growth_share).text);
        append_site(sentence, jvm, first);
    } else if (jvm->hidden_suspects) {
        g_string_append(sentence, "; --class hides the sites that pile up in it");
    } else if (queue->looked_at->len &&
               g_array_index(queue->looked_at, struct class_count, 0).count > queue->looks / 2) {
        g_string_append_printf(sentence, "; most of its time goes to %s.finalize()",
                               g_array_index(queue->looked_at, struct class_count, 0).class_name);
    } else if (queue->untracked_total > queue->length / 2) {
        g_string_append_printf(sentence, "; most are %s, so their line is unknown, and the commonest is %s",
                               untracked_words(jvm),
                               g_array_index(queue->untracked, struct class_count, 0).class_name);
    } else {
        g_string_append(sentence, "; no single line stands out yet");
    }
}

static void append_growth(GString *sentence, const struct site_report *site)
{
    const struct handle_row *row = origin_row(site->origin);
    bool is_counted =
        !row->is_measured || (site->origin->source == SOURCE_FINALIZABLE && !site->tally.estimated);

    if (is_counted && site->tally.estimated)
        g_string_append_printf(sentence, " grows by about %s %s%s a minute",
                               rough_text(site->growth.objects_per_s * 60).text, row->noun,
                               plural_ending(row->noun));
    else if (site->tally.left_open)
        g_string_append_printf(sentence, " grows by about %s a minute",
                               per_minute_text(site->growth.bytes_per_s).text);
    else if (is_counted)
        g_string_append_printf(sentence, " grows by %s %s%s a minute, to %s",
                               rough_text(site->growth.objects_per_s * 60).text, row->noun,
                               plural_ending(row->noun), count_text(site->tally.live).text);
    else if (!tally_lasting(&site->tally).bytes)
        g_string_append_printf(sentence, " grew by %s a minute, and has since been freed",
                               per_minute_text(site->growth.bytes_per_s).text);
    else
        g_string_append_printf(
            sentence, " grows by %s a minute, to %s%s", per_minute_text(site->growth.bytes_per_s).text,
            site->tally.estimated ? "about " : "", bytes_text(tally_lasting(&site->tally).bytes).text);
}

static void append_holder(GString *sentence, const struct holder *holder)
{
    g_string_append_printf(sentence, "%s grows by %s a minute, to %s", holder->name,
                           per_minute_text(holder->growth_bytes_per_s).text,
                           bytes_text(holder_bytes(holder)).text);
}

static void append_forecast(GString *sentence, const struct jvm_report *jvm, const char *words,
                            double seconds)
{
    if (!jvm->jvm_ended && seconds >= 0 && seconds < FORECAST_LIMIT_S)
        g_string_append_printf(sentence, "; %s in %s", words, duration_text(seconds).text);
}

/* The first leaking finding that feeds this holder, or with a rank of 0, that has no leaking holder. */
static const struct site_report *first_leak_of(const struct jvm_report *jvm, guint rank)
{
    for (guint i = 0; i < jvm->findings->len; i++) {
        const struct site_report *sum = &g_array_index(jvm->findings, struct finding, i).sum;

        if (sum->verdict == VERDICT_LEAK && (rank ? sum->holder == rank : !holder_leaks(jvm, sum->holder)))
            return sum;
    }
    return NULL;
}

static void describe_leaking_holder(GString *sentence, const struct jvm_report *jvm)
{
    const struct site_report *feeder = first_leak_of(jvm, 1);

    append_holder(sentence, jvm_growing_holder(jvm));
    if (feeder) {
        g_string_append(sentence, "; its new entries are made ");
        append_maker(sentence, jvm, feeder->origin, feeder->finding);
    }
}

static void describe_leaking_account(GString *sentence, const struct jvm_report *jvm, const struct lead *lead)
{
    const struct account *account = &lead->account, *soonest = &lead->soonest;
    const struct site_report *culprit = lead->finding;
    guint culprits = culprit ? account_count_culprits(jvm, culprit) : 0;
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts);

    g_string_append(sentence, "Leak: ");
    account_append_growth(sentence, jvm, account);
    if (culprit && culprit->origin->stack.depth) {
        g_string_append_printf(sentence, "; %s %s ",
                               account_row(account->kind)->is_in_bytes ? "it is" : "they are",
                               making_word(account->kind));
        append_maker(sentence, jvm, culprit->origin, culprit->finding);
    } else if (culprit) {
        g_string_append_printf(sentence, "; the growth comes from outside Java code, as %s",
                               culprit->origin->class_name);
    }
    if (culprits > 1)
        g_string_append_printf(sentence, " (the first of %u leaks)", culprits);
    account_append_cause(sentence, jvm, account);
    if (soonest->kind == account->kind)
        account_append_forecast(sentence, jvm, account);
    else if (lead_forecast_s(jvm, soonest) < 0)
        g_string_append(sentence, "; the heap grows too");
    else
        g_string_append_printf(sentence, "; the heap grows too, and reaches %s in %s", soonest->bound,
                               duration_text(soonest->full_in_s).text);
    for (const struct account *other = accounts; other < accounts + count; other++) {
        if (other->verdict == VERDICT_LEAK && other->kind != account->kind && other->kind != soonest->kind &&
            other->kind != ACCOUNT_PROCESS_MEMORY)
            g_string_append_printf(sentence, "; %s grow%s too", account_row(other->kind)->title,
                                   account_row(other->kind)->is_in_bytes ? "s" : "");
    }
}

static void describe_leak(GString *sentence, const struct jvm_report *jvm)
{
    const struct site_report *site = holder_leaks(jvm, 1) ? NULL : first_leak_of(jvm, 0);

    g_string_append(sentence, "Leak: ");
    if (site) {
        append_site(sentence, jvm, site);
        append_growth(sentence, site);
    } else if (holder_leaks(jvm, 1)) {
        describe_leaking_holder(sentence, jvm);
    } else {
        g_string_append_printf(sentence, "the heap grows by %s a minute, in no single holder or line",
                               per_minute_text(jvm->heap.growth_bytes_per_s).text);
    }
    if (count_leaks(jvm) > 1) {
        g_string_append_printf(sentence, " (the first of %u leaks", count_leaks(jvm));
        if (!site && !first_leak_of(jvm, 1) && first_leak_of(jvm, 0)) {
            g_string_append(sentence, "; another is ");
            append_site(sentence, jvm, first_leak_of(jvm, 0));
        }
        g_string_append_c(sentence, ')');
    }
    if (!jvm->heap.ran_out_at_s)
        append_forecast(sentence, jvm, "the heap is full",
                        seconds_until_full(jvm, jvm->heap.growth_bytes_per_s));
}

/* It names no line, as its reader would act on that. */
static void describe_unconfirmed(GString *sentence, const struct jvm_report *jvm)
{
    const struct holder *holder = jvm_growing_holder(jvm);

    g_string_append(sentence, "Unconfirmed growth: ");
    if (holder) {
        append_holder(sentence, holder);
    } else {
        g_string_append(sentence, first_finding(jvm)->origin->class_name);
        append_growth(sentence, first_finding(jvm));
    }
    g_string_append_printf(
        sentence, ", but %s",
        doubt_words(holder ? holder->doubt ?: DOUBT_TOO_SOON : first_finding(jvm)->doubt)->cause);
}

static bool ran_out_suddenly(const struct jvm_report *jvm)
{
    const struct holder *holder = jvm_growing_holder(jvm);

    return jvm->heap.ran_out_at_s && (!holder || holder->growth_bytes_per_s * jvm->heap.ran_out_at_s <
                                                     (double)jvm->identity.heap_max_bytes / 10);
}

static void describe_exhaustion(GString *sentence, const struct jvm_report *jvm)
{
    const struct holder *largest = heap_survey_holder(jvm->survey, 1);

    for (guint rank = 2; heap_survey_holder(jvm->survey, rank); rank++) {
        if (holder_bytes(heap_survey_holder(jvm->survey, rank)) > holder_bytes(largest))
            largest = heap_survey_holder(jvm->survey, rank);
    }
    g_string_append(sentence, "No verdict: nothing was seen to grow by much");
    if (largest && holder_bytes(largest) > jvm->identity.heap_max_bytes / 10)
        g_string_append_printf(sentence, ", and the largest holder is %s, with %s", largest->name,
                               bytes_text(holder_bytes(largest)).text);
    else if (largest)
        g_string_append(sentence, ", so look for one large request or batch");
}

static void describe_calm(GString *sentence, const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;
    struct quantity length = counted_text(queue->length, "object");
    bool is_examined = jvm->old_collections >= FEWEST_EXAMINATIONS || jvm_surveys(jvm) >= FEWEST_EXAMINATIONS;

    if (jvm->heap.growth_bytes_per_s > 0 && !jvm->filtered) {
        g_string_append_printf(sentence, "No %sline stands out, but the heap keeps growing by %s a minute%s",
                               jvm->survey ? "holder or " : "",
                               per_minute_text(jvm->heap.growth_bytes_per_s).text,
                               sampling_is_scarce(&jvm->sampling) ? " and samples are scarce" : "");
        return;
    }
    if (jvm_lost_sight_of_heap(jvm)) {
        g_string_append(sentence,
                        "No verdict on the heap: collections came too fast to follow within --max-cpu");
        return;
    }
    if (!jvm->survey && !jvm->old_collections && jvm->collections && queue->trend.direction == TREND_EMPTY) {
        g_string_append(sentence, "No verdict on the heap: no survey or old collection has examined it");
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
    g_string_append_printf(sentence, "No suspect%s: nothing was seen to keep growing",
                           jvm->filtered ? " under --class"
                           : is_examined ? ""
                                         : " so far");
    if (queue->trend.direction != TREND_EMPTY)
        g_string_append_printf(sentence, ", and the finalizer queue holds %s and %s", length.text,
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
    } else if (!tally_created(&jvm->total)) {
        g_string_append(sentence, "; no object was seen being created");
    } else if (!first) {
        g_string_append(sentence, "; no site matches --class");
    }
}

char *summary_sentence(const struct jvm_report *jvm)
{
    GString *sentence = g_string_new(NULL);
    struct lead lead = lead_of(jvm);
    bool is_outside_heap = lead.account.kind >= FIRST_GAUGED_ACCOUNT && lead.account.verdict == lead.verdict;

    if (jvm->is_untraced) {
        survey_append_summary(sentence, jvm);
    } else if (lead.verdict == VERDICT_BACKLOG) {
        (jvm_is_blocked(jvm) ? describe_stuck : describe_growing)(sentence, jvm);
        if (count_leaks(jvm))
            g_string_append_printf(sentence, "; see also %s below",
                                   counted_text(count_leaks(jvm), "leak").text);
    } else if (lead.verdict == VERDICT_LEAK && is_outside_heap) {
        describe_leaking_account(sentence, jvm, &lead);
    } else if (lead.verdict == VERDICT_LEAK) {
        describe_leak(sentence, jvm);
    } else if (ran_out_suddenly(jvm)) {
        describe_exhaustion(sentence, jvm);
    } else if (lead.verdict == VERDICT_UNCONFIRMED && is_outside_heap) {
        g_string_append(sentence, "Unconfirmed growth: ");
        account_append_growth(sentence, jvm, &lead.account);
        g_string_append_printf(sentence, ", but %s",
                               doubt_words(lead.account.doubt ?: DOUBT_TOO_SOON)->cause);
    } else if (lead.verdict == VERDICT_UNCONFIRMED) {
        describe_unconfirmed(sentence, jvm);
    } else if (jvm_unexplained_finalizer_bytes(jvm)) {
        g_string_append_printf(sentence,
                               "No verdict: %s wait for finalizers, and their queue could not be read",
                               bytes_text(jvm_unexplained_finalizer_bytes(jvm)).text);
    } else if (jvm_blind_because(jvm) && jvm_was_surveyed_enough(jvm)) {
        g_string_append_printf(
            sentence, "No holder or account was seen to keep growing; but %s, so no object was followed",
            jvm_blind_because(jvm));
    } else if (jvm->identity.symbols_wanted || jvm->identity.no_probes_because) {
        g_string_append_printf(sentence, "No verdict: %s, and %s", jvm_blind_because(jvm),
                               jvm->filtered ? "--class leaves out the holders"
                                             : "the heap was surveyed too seldom");
    } else if (jvm->identity.unfollowed_because) {
        g_string_append_printf(sentence, "No verdict: %s, so this report only counts what each line creates",
                               jvm->identity.unfollowed_because);
    } else if (jvm_never_ran(jvm)) {
        g_string_append(sentence, "No verdict: the JVM was stopped or frozen for the whole trace");
    } else {
        describe_calm(sentence, jvm);
        describe_survivors(sentence, jvm);
    }
    accounts_append_nearly_spent(sentence, jvm);
    if (jvm->heap.ran_out_at_s)
        g_string_append_printf(sentence, "; the heap ran out after %s",
                               duration_text(jvm->heap.ran_out_at_s).text);
    if (jvm->called_exec)
        g_string_append(sentence, "; then the JVM called exec, which ended the trace");
    g_string_append_c(sentence, '.');
    return g_string_free(sentence, false);
}
