#include "output/summary.h"

#include "output/quantity.h"
#include "output/stack_text.h"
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

/* A factory's line is common to all its callers. Names the frame where the first site parts from the rest. */
static void append_first_site(GString *sentence, const struct jvm_report *jvm)
{
    const struct origin *origin = g_array_index(jvm->sites, struct site_report, 0).origin;
    struct stack stack = stack_from_new(origin);
    guint own = stack_first_application_frame(&stack), parting = stack.depth;

    g_string_append_printf(sentence, "%s ", origin->class_name);
    append_maker(sentence, origin);
    for (guint i = 1; i < jvm->sites->len; i++) {
        const struct origin *rival = g_array_index(jvm->sites, struct site_report, i).origin;
        struct stack other = stack_from_new(rival);
        guint depth = stack_first_difference(&stack, &other);

        if (rival->class_name == origin->class_name && depth > own)
            parting = MIN(parting, depth);
    }
    if (parting < stack.depth) {
        g_autofree char *caller = frame_text(stack.frames[parting]);

        g_string_append_printf(sentence, " via %s", caller);
    }
}

static void describe_stuck(GString *sentence, const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;

    g_string_append_printf(sentence, "The finalizer thread %s stuck", jvm->jvm_ended ? "was" : "is");
    if (queue->thread.object_class) {
        g_string_append_printf(sentence, " in %s.finalize(), on an object ", queue->thread.object_class);
        if (queue->finalizing_origin)
            append_maker(sentence, queue->finalizing_origin);
        else
            g_string_append(sentence, untracked_words(jvm));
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
    const struct site_report *first = (const struct site_report *)jvm->sites->data;

    g_string_append_printf(sentence, "The finalizer queue %s growing by %s, to %s",
                           jvm->jvm_ended ? "was" : "keeps", rate_text(queue->trend.per_second).text,
                           counted_text(queue->length, "object").text);
    if (queue->thread.activity != FINALIZER_UNSEEN)
        g_string_append(sentence, " (its thread is not stuck, only slower than the producers)");
    if (jvm->sites->len && first->verdict == VERDICT_BACKLOG) {
        g_string_append_printf(sentence, "; %s of the growth is ", share_text(first->growth_share).text);
        append_first_site(sentence, jvm);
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

static void describe_calm_queue(GString *sentence, const struct queue_report *queue)
{
    struct quantity length = counted_text(queue->length, "object");

    if (queue->read_at_s < 0)
        g_string_append(sentence, "No verdict: the finalizer queue could not be read");
    else if (queue->trend.direction == TREND_UNKNOWN)
        g_string_append_printf(sentence,
                               "No verdict yet: the finalizer queue holds %s, but was not watched for long "
                               "enough to show a trend",
                               length.text);
    else if (queue->trend.direction == TREND_EMPTY)
        g_string_append(sentence, "No backlog: the finalizer queue is empty");
    else
        g_string_append_printf(sentence, "No backlog: the finalizer queue holds %s and %s", length.text,
                               queue->trend.direction == TREND_SHRINKING ? "is being worked off"
                                                                         : "shows no lasting growth");
}

static void describe_survivors(GString *sentence, const struct jvm_report *jvm)
{
    const struct site_report *first = (const struct site_report *)jvm->sites->data;

    if (jvm->sites->len && first->tally.live) {
        g_string_append_printf(sentence, "; the site with the most live objects has %s of ",
                               count_text(first->tally.live).text);
        append_first_site(sentence, jvm);
    } else if (!tally_created(&jvm->total)) {
        g_string_append(sentence, ", and no finalizable object was seen being created");
    } else if (!jvm->sites->len) {
        g_string_append(sentence, ", and no site matches --class");
    }
}

char *summary_sentence(const struct jvm_report *jvm)
{
    GString *sentence = g_string_new(NULL);

    if (jvm->queue.thread.activity == FINALIZER_STUCK) {
        describe_stuck(sentence, jvm);
    } else if (jvm->queue.trend.direction == TREND_GROWING) {
        describe_growing(sentence, jvm);
    } else {
        describe_calm_queue(sentence, &jvm->queue);
        describe_survivors(sentence, jvm);
    }
    g_string_append_c(sentence, '.');
    return g_string_free(sentence, false);
}
