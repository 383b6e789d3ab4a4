#include "output/diff.h"

#include <math.h>

#include "ledger/comparison.h"
#include "output/holdings.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/vocabulary.h"

enum {
    BRIEF_FRAMES = 3
};

enum change_kind {
    CHANGE_GREW,
    CHANGE_NEW,
    CHANGE_SHRANK,
    CHANGE_WENT,
    CHANGE_NONE,
    CHANGE_UNSEEN,
    CHANGE_KINDS,
};

static enum change_kind kind_of(const struct site_change *change)
{
    if (change->unseen_because[0] || change->unseen_because[1])
        return CHANGE_UNSEEN;
    if (!change->is_beyond_chance)
        return CHANGE_NONE;
    if (change->bytes > 0)
        return change->before ? CHANGE_GREW : CHANGE_NEW;
    return change->after && held_objects(change->after) ? CHANGE_SHRANK : CHANGE_WENT;
}

static bool is_nominal(const struct origin *origin)
{
    return origin->source == SOURCE_NATIVE && !origin_row(origin)->is_measured;
}

static char *side_text(const struct site_report *site)
{
    if (!site)
        return g_strdup("absent");
    if (is_nominal(site->origin))
        return g_strdup_printf("%s%s, %s", site->tally.estimated ? "about " : "",
                               count_text(held_objects(site)).text, verdict_word(site->verdict));
    return g_strdup_printf(
        "%s%s (%s), %s", site->tally.estimated ? "about " : "",
        (site->tally.estimated ? rough_text((double)held_objects(site)) : count_text(held_objects(site)))
            .text,
        bytes_text(held_bytes(site)).text, verdict_word(site->verdict));
}

static void write_change(FILE *out, const struct site_change *change)
{
    const struct origin *origin = change->origin;
    g_autofree char *before = side_text(change->before), *after = side_text(change->after);
    struct stack stack = stack_from_new(origin);
    uint64_t first = change->before ? held_objects(change->before) : 0,
             second = change->after ? held_objects(change->after) : 0;

    page_print(out, 2, 4, "%c%s  %s: %s -> %s", change->bytes > 0 ? '+' : '-',
               is_nominal(origin) ? count_text(MAX(first, second) - MIN(first, second)).text
                                  : bytes_text(llround(fabs(change->bytes))).text,
               origin->class_name, before, after);
    if (stack.depth)
        stack_print_briefly(out, 6, &stack, BRIEF_FRAMES);
    if (change->is_guessed)
        page_print(out, 6, 0,
                   "(ambiguous: these methods have more such sites in one capture, so they were paired by "
                   "their counts and lines)");
}

static void write_side(FILE *out, const char *label, const struct report *report)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        page_print(out, 0, 2, "%s pid %d (%s), traced for %s", label, jvm->identity.pid,
                   jvm->identity.main_class ?: "unknown program", duration_text(jvm_running_s(jvm)).text);
    }
}

static void write_blindness(FILE *out, const GArray *changes, const struct report *report, int side)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new();

    for (guint i = 0; i < report->jvms->len + changes->len; i++) {
        const char *cause =
            i < report->jvms->len
                ? jvm_blind_because(&g_array_index(report->jvms, struct jvm_report, i))
                : g_array_index(changes, struct site_change, i - report->jvms->len).unseen_because[side];

        if (!cause || g_ptr_array_find_with_equal_func(causes, cause, g_str_equal, NULL))
            continue;
        g_ptr_array_add(causes, (gpointer)cause);
        page_print(out, 0, 2, "Warning: the %s capture could not see some sites: %s%s",
                   side ? "second" : "first", cause, g_str_has_suffix(cause, ".") ? "" : ".");
    }
}

void diff_write(FILE *out, const struct report *before, const struct report *after, guint top)
{
    static const char *const HEADINGS[] = {
        [CHANGE_GREW] = "Grew", [CHANGE_NEW] = "New", [CHANGE_SHRANK] = "Shrank", [CHANGE_WENT] = "Went"};
    g_autoptr(GArray) changes = compare_reports(before, after);
    guint counts[CHANGE_KINDS] = {0};

    for (guint i = 0; i < changes->len; i++)
        counts[kind_of(&g_array_index(changes, struct site_change, i))]++;
    write_blindness(out, changes, before, 0);
    write_blindness(out, changes, after, 1);
    if (counts[CHANGE_UNSEEN])
        page_print(out, 0, 2, "That leaves %s out of this comparison.",
                   counted_text(counts[CHANGE_UNSEEN], "site").text);
    page_print(out, 0, 0,
               "Of %s, %u grew, %u are new, %u shrank and %u went; the rest are level, or within their "
               "sampling error.",
               counted_text(changes->len - counts[CHANGE_UNSEEN], "site").text, counts[CHANGE_GREW],
               counts[CHANGE_NEW], counts[CHANGE_SHRANK], counts[CHANGE_WENT]);
    fputc('\n', out);
    write_side(out, "Before:", before);
    write_side(out, "After: ", after);
    for (enum change_kind kind = 0; kind < CHANGE_NONE; kind++) {
        if (counts[kind])
            fprintf(out, "\n%s:\n", HEADINGS[kind]);
        for (guint i = 0, shown = 0; i < changes->len && shown < top; i++) {
            if (kind_of(&g_array_index(changes, struct site_change, i)) == kind) {
                write_change(out, &g_array_index(changes, struct site_change, i));
                shown++;
            }
        }
        if (counts[kind] > top)
            page_print(out, 2, 0, "... and %u more. Raise --top to see them.", counts[kind] - top);
    }
}
