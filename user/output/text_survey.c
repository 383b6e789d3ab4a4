#include "output/text_survey.h"

#include "output/format_options.h"
#include "output/next_step.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/vocabulary.h"

#define SMALL_SHARE 0.01 /* of the heap: by default, such holders make way for one screen */

enum {
    FEWEST_HOLDERS = 3,
    CLASSES_PER_HOLDER = 3,
    SMALL_BYTES = 2000000,
};

static double share_of(const struct heap_survey *survey, uint64_t bytes)
{
    return (double)bytes / (double)MAX(heap_survey_reachable(survey).bytes, 1);
}

static void append_entries(GString *text, const char *before, const struct holder *holder)
{
    if (holder->entries)
        g_string_append_printf(text, "%s%s entries", before, count_text(holder->entries).text);
}

void survey_append_summary(GString *sentence, const struct jvm_report *jvm)
{
    const struct heap_survey *survey = jvm->survey;
    uint64_t reachable = heap_survey_reachable(survey).bytes;

    if (survey->holders->len) {
        g_string_append_printf(sentence, "The largest holder is %s, with %s",
                               heap_survey_holder(survey, 1)->name,
                               bytes_text(holder_bytes(heap_survey_holder(survey, 1))).text);
        append_entries(sentence, " in ", heap_survey_holder(survey, 1));
        g_string_append(sentence, "; ");
    }
    g_string_append_printf(sentence, "%s is reachable", bytes_text(reachable).text);
    if (jvm->identity.heap_max_bytes)
        g_string_append_printf(sentence, ", %s of the heap's limit of %s",
                               share_text((double)reachable / (double)jvm->identity.heap_max_bytes).text,
                               bytes_text(jvm->identity.heap_max_bytes).text);
}

void text_write_survey_source(FILE *out, const struct jvm_report *jvm)
{
    const struct heap_survey *survey = jvm->survey;

    if (survey->dump_name)
        page_print(out, 0, 2, "%s was written at %s, and has %s with its garbage.", survey->dump_name,
                   time_text(survey->taken_unix_ms).text,
                   counted_text(survey->dumped_objects, "object").text);
    else
        page_print(out, 0, 2, "Pid %d, Java %s, %s: surveyed in %s at %s.", jvm->identity.pid,
                   jvm->identity.java_version, jvm->identity.collector, duration_text(survey->took_s).text,
                   time_text(survey->taken_unix_ms).text);
}

static void write_totals(FILE *out, const struct heap_survey *survey)
{
    struct amount reachable = heap_survey_reachable(survey);

    page_print(out, 0, 2,
               "Reachable: %s in %s. Of that, %s is held only softly and %s only for finalizers. "
               "Another %s is held only weakly.",
               bytes_text(reachable.bytes).text, counted_text(reachable.objects, "object").text,
               bytes_text(survey->held[GRIP_SOFT].bytes).text,
               bytes_text(survey->held[GRIP_FINALIZER].bytes).text,
               bytes_text(survey->held[GRIP_WEAK].bytes).text);
    if (survey->unreadable)
        page_print(out, 0, 2, "Lost: %s led to no object that could be read.",
                   counted_text(survey->unreadable, "reference").text);
    if (survey->omits_unmounted)
        page_print(out, 0, 2,
                   "This JDK's dumps omit the locals of unmounted virtual threads, so what only those "
                   "hold is left out. `jleakbpf heap` sees them in the running JVM.");
}

void text_write_holder_path(FILE *out, guint indent, const struct holder *holder)
{
    g_autoptr(GString) path = g_string_new(NULL);

    for (guint i = 0; i < holder->path->len; i++)
        g_string_append_printf(path, "%s%s", i ? " -> " : "", g_array_index(holder->path, const char *, i));
    page_print(out, indent, 2, "%s", path->str);
}

static void write_holder(FILE *out, const struct jvm_report *jvm, guint rank)
{
    const struct heap_survey *survey = jvm->survey;
    const struct holder *holder = heap_survey_holder(survey, rank);
    const char *sign = jvm->is_untraced ? "#" : "H";
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%s%-2u ", sign, rank);
    if (!jvm->is_untraced)
        g_string_append_printf(line, "%s  ", verdict_word(holder->verdict));
    g_string_append_printf(line, "%s (%s)", bytes_text(holder_bytes(holder)).text,
                           share_text(share_of(survey, holder_bytes(holder))).text);
    append_entries(line, " in ", holder);
    if (holder->shared_bytes > holder_bytes(holder) / 100) {
        g_string_append_printf(line, ": %s held by it alone, and %s shared with ",
                               bytes_text(holder->retained_bytes).text,
                               bytes_text(holder->shared_bytes).text);
        if (holder->shares_with)
            g_string_append_printf(line, "%s%u", sign, holder->shares_with);
        else
            g_string_append(line, "smaller holders");
    }
    page_print(out, 0, 4, "%s", line->str);
    if (holder->growth_bytes_per_s > 0)
        page_print(out, 4, 2, "grows by %s a minute%s%s", per_minute_text(holder->growth_bytes_per_s).text,
                   holder->doubt ? ", but " : "", doubt_words(holder->doubt)->cause ?: "");
    text_write_holder_path(out, 4, holder);
    g_string_truncate(line, 0);
    for (guint i = 0; i < MIN(holder->classes->len, CLASSES_PER_HOLDER); i++) {
        const struct class_amount *class = &g_array_index(holder->classes, struct class_amount, i);

        g_string_append_printf(line, "%s%s %s", i ? ", " : "", bytes_text(class->amount.bytes).text,
                               class->class_name);
    }
    if (line->len)
        page_print(out, 4, 2, "mostly %s", line->str);
    next_step_print(out, next_step_of_holder(jvm, holder));
}

static void write_holders(FILE *out, const struct jvm_report *jvm, guint top)
{
    const struct heap_survey *survey = jvm->survey;
    uint64_t rest = survey->held[GRIP_STRONG].bytes;
    guint rank = 1;

    fputs("Holders (what keeps objects alive), largest first:\n", out);
    for (; rank <= MIN(survey->holders->len, top); rank++) {
        if (top == TOP_DEFAULT && rank > FEWEST_HOLDERS &&
            share_of(survey, holder_bytes(heap_survey_holder(survey, rank))) < SMALL_SHARE)
            break;
        write_holder(out, jvm, rank);
        rest -= MIN(heap_survey_holder(survey, rank)->counted.bytes, rest);
    }
    if (rest)
        page_print(out, 0, 2, "Smaller ones have %s.%s", bytes_text(rest).text,
                   rank <= survey->holders->len ? " Raise --top to see more." : "");
}

/* The JDK's own tables take a megabyte or so. */
static bool is_worth_showing(const struct holder *holder, guint rank, guint top)
{
    return holder && rank <= top &&
           (holder->verdict != VERDICT_OK || top != TOP_DEFAULT ||
            (rank <= FEWEST_HOLDERS && holder_bytes(holder) >= SMALL_BYTES));
}

void text_write_traced_holders(FILE *out, const struct jvm_report *jvm, guint top)
{
    if (!is_worth_showing(heap_survey_holder(jvm->survey, 1), 1, top))
        return;
    fprintf(out, "Holders (what keeps objects alive), %s:\n",
            heap_survey_holder(jvm->survey, 1)->verdict == VERDICT_OK
                ? "largest first"
                : "those that grow and then the largest");
    for (guint rank = 1; is_worth_showing(heap_survey_holder(jvm->survey, rank), rank, top); rank++)
        write_holder(out, jvm, rank);
    fputc('\n', out);
}

static void write_classes(FILE *out, const struct heap_survey *survey, guint top)
{
    fprintf(out, "%10s %13s  Class\n", "Bytes", "Objects");
    for (guint i = 0; i < MIN(survey->classes->len, top); i++) {
        const struct class_amount *class = &g_array_index(survey->classes, struct class_amount, i);
        g_autofree char *line = g_strdup_printf("%10s %13s  %s", bytes_text(class->amount.bytes).text,
                                                count_text(class->amount.objects).text, class->class_name);

        page_print_unwrapped(out, 0, line);
    }
}

void text_write_survey(FILE *out, const struct jvm_report *jvm, guint top)
{
    g_autofree char *step = next_step_of_jvm(jvm);

    write_totals(out, jvm->survey);
    fputc('\n', out);
    write_holders(out, jvm, top);
    fputc('\n', out);
    write_classes(out, jvm->survey, top);
    page_print(out, 0, 2, "Next: %s", step);
}
