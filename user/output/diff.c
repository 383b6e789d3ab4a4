#include "output/diff.h"

#include "judge/gate.h"
#include "ledger/outcome.h"
#include "output/next_step.h"
#include "output/page.h"
#include "output/stack_text.h"
#include "output/summary.h"
#include "output/text_survey.h"
#include "output/vocabulary.h"

enum {
    BRIEF_FRAMES = 2
};

static const struct {
    const char *heading, *word;
} OUTCOME_WORDS[OUTCOMES] = {
    [OUTCOME_WORSE] = {"Worse", "worse"},
    [OUTCOME_NEW] = {"New leak", "new"},
    [OUTCOME_UNCHANGED] = {"Unchanged", "unchanged"},
    [OUTCOME_SLOWER] = {"Slower, but still leaking", "slower"},
    [OUTCOME_LEAKING] = {"Leaking", "perhaps new"},
    [OUTCOME_UNKNOWN] = {"Cannot tell", "unsettled"},
    [OUTCOME_FIXED] = {"Fixed", "fixed"},
};

static char *name_of(const struct leak_change *change, const struct leak_state *state)
{
    const struct frame *frame = state->site ? origin_own_frame(state->jvm, state->site->origin) : NULL;
    g_autofree char *line = frame ? frame_text(frame) : g_strdup("an unknown line");

    if (change->subject == SUBJECT_ACCOUNT)
        return g_strdup(change->account == ACCOUNT_FINALIZER_QUEUE ? "the finalizer queue"
                                                                   : account_row(change->account)->title);
    if (state->holder || !state->site)
        return g_strdup(state->holder ? state->holder->name : UNKNOWN_NAME);
    return g_strdup_printf("%s %s at %s", state->site->origin->class_name, making_word(change->account),
                           line);
}

static bool is_stuck(const struct leak_change *change, const struct leak_state *state)
{
    return change->account == ACCOUNT_FINALIZER_QUEUE && state->jvm && jvm_is_blocked(state->jvm);
}

/* Of one minute. */
static struct quantity pace_text(const struct leak_change *change, const struct leak_state *state)
{
    return change->is_counted ? rough_text(MIN(state->per_s * 60, 1e18)) : per_minute_text(state->per_s);
}

static bool is_plural(const struct leak_change *change)
{
    return change->subject == SUBJECT_ACCOUNT && change->is_counted &&
           change->account != ACCOUNT_FINALIZER_QUEUE;
}

static void append_past(GString *sentence, const struct leak_change *change)
{
    if (is_stuck(change, &change->sides[BEFORE]))
        g_string_append(sentence, "was stuck");
    else
        g_string_append_printf(sentence, "grew by %s a minute",
                               pace_text(change, &change->sides[BEFORE]).text);
}

static void append_present(GString *sentence, const struct leak_change *change)
{
    if (is_stuck(change, &change->sides[AFTER]))
        g_string_append(sentence, "is stuck");
    else
        g_string_append_printf(sentence, "grow%s by %s a minute", is_plural(change) ? "" : "s",
                               pace_text(change, &change->sides[AFTER]).text);
}

static void append_story(GString *sentence, const struct leak_change *change)
{
    const struct leak_state *before = &change->sides[BEFORE], *after = &change->sides[AFTER];
    g_autofree char *name = name_of(change, leak_change_latest(change));

    g_string_append_printf(sentence, "%s ", name);
    if (before->verdict != VERDICT_OK)
        append_past(sentence, change);
    if (before->verdict != VERDICT_OK && after->verdict != VERDICT_OK)
        g_string_append(sentence, ", and now ");
    if (after->verdict != VERDICT_OK)
        append_present(sentence, change);
    if (change->obstacle.cause)
        g_string_append_printf(sentence, "%s the %s trace %s",
                               change->outcome == OUTCOME_UNKNOWN ? ", but" : "; that may not be new, as",
                               change->outcome == OUTCOME_UNKNOWN ? "second" : "first",
                               change->obstacle.cause);
    else if (change->outcome == OUTCOME_UNKNOWN)
        g_string_append_printf(sentence, ", but %s", doubt_words(after->doubt ?: DOUBT_TOO_SOON)->cause);
    else if (change->outcome == OUTCOME_NEW)
        g_string_append(sentence, ", and did not before");
    else if (change->outcome == OUTCOME_FIXED)
        g_string_append(sentence, is_stuck(change, before) ? ", and no longer is"
                                  : is_plural(change)      ? ", and no longer do"
                                                           : ", and no longer does");
    else if (change->load_factor)
        g_string_append_printf(sentence, ", under %s times the load", rough_text(change->load_factor).text);
}

static void write_answer(FILE *out, const GPtrArray *changes)
{
    const struct leak_change *first = changes->pdata[0];
    g_autoptr(GString) sentence = g_string_new(NULL);
    guint counts[OUTCOMES] = {0};
    bool is_first = true;

    g_string_printf(sentence, "%s: ", OUTCOME_WORDS[first->outcome].heading);
    append_story(sentence, first);
    if (first->outcome == OUTCOME_FIXED && leak_line_fell_silent(first))
        g_string_append(sentence, ", provided that the load reached the same code");
    for (guint i = 1; i < changes->len; i++)
        counts[((const struct leak_change *)changes->pdata[i])->outcome]++;
    for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++) {
        if (!counts[outcome])
            continue;
        g_string_append_printf(sentence, "%s %s %s %s", is_first ? ";" : ",",
                               is_first ? counted_text(counts[outcome], "other leak").text
                                        : count_text(counts[outcome]).text,
                               counts[outcome] == 1 ? "is" : "are", OUTCOME_WORDS[outcome].word);
        is_first = false;
    }
    page_print(out, 0, 0, "%s.", sentence->str);
}

static char *state_text(const struct leak_change *change, const struct leak_state *state)
{
    if (state->verdict == VERDICT_OK)
        return g_strdup("not seen to grow");
    if (is_stuck(change, state) || state->per_s <= 0)
        return g_strdup(is_stuck(change, state) ? "stuck" : verdict_word(state->verdict));
    return g_strdup_printf("%s, %s a minute", verdict_word(state->verdict), pace_text(change, state).text);
}

static void write_rates(FILE *out, const char *label, const struct leak_change *change)
{
    g_autofree char *before = state_text(change, &change->sides[BEFORE]),
                    *after = state_text(change, &change->sides[AFTER]);

    page_print(out, 4, 2, "%sbefore: %s; after: %s", label, before, after);
}

static void write_stack(FILE *out, const struct leak_change *line)
{
    const struct leak_state *state = leak_change_latest(line);
    struct stack stack = stack_from_own(state->jvm, state->site->origin);

    if (stack.depth)
        stack_print_own_part(out, 8, state->jvm, &stack, BRIEF_FRAMES);
}

static char *step_for_account(const struct jvm_report *jvm, enum account_kind kind)
{
    struct account accounts[ACCOUNTS];

    for (guint i = accounts_read(jvm, accounts); i-- > 0;) {
        if (accounts[i].kind == kind)
            return next_step_of_account(jvm, &accounts[i]);
    }
    return NULL;
}

static char *next_step_of(const struct leak_change *change)
{
    const struct leak_state *after = &change->sides[AFTER];

    if (change->outcome == OUTCOME_FIXED)
        return leak_line_fell_silent(change)
                   ? g_strdup("Nothing was seen from that line this time. Unless the fix "
                              "removed it, check that the load ran it.")
                   : NULL;
    if (after->verdict == VERDICT_OK)
        return g_strdup(change->obstacle.remedy);
    if (change->subject == SUBJECT_ACCOUNT)
        return step_for_account(after->jvm, change->account);
    return after->holder ? next_step_of_holder(after->jvm, after->holder)
                         : next_step_of_site(after->jvm, after->site);
}

static void write_change(FILE *out, const struct leak_change *change, guint number, guint top, bool names_jvm)
{
    const struct leak_state *latest = leak_change_latest(change), *before = &change->sides[BEFORE];
    g_autofree char *name = name_of(change, latest);

    fputc('\n', out);
    page_print(out, 0, 4, "#%-2u %s  %s", number, OUTCOME_WORDS[change->outcome].word, name);
    if (names_jvm)
        page_print(out, 4, 2, "in pid %d (%s)", latest->jvm->identity.pid,
                   latest->jvm->identity.main_class ?: "unknown program");
    write_rates(out, "", change);
    if (change->obstacle.cause && number > 1)
        page_print(out, 4, 2, "the %s trace %s", latest == before ? "second" : "first",
                   change->obstacle.cause);
    if (latest->holder)
        text_write_holder_path(out, 4, latest->holder);
    if (latest->holder && before->holder && !g_str_equal(before->holder->name, latest->holder->name))
        page_print(out, 4, 2, "before, the holder was %s", before->holder->name);
    if (change->subject == SUBJECT_LINE)
        write_stack(out, change);
    for (guint i = 0; i < MIN(change->lines->len, top); i++) {
        write_rates(out, "from this line, ", change->lines->pdata[i]);
        write_stack(out, change->lines->pdata[i]);
    }
    next_step_print(out, next_step_of(change));
}

/* With no leak to compare, each trace's own first sentence says what it could see. */
static void write_side(FILE *out, const char *label, const struct report *report, bool with_summary)
{
    if (!report->jvms->len)
        page_print(out, 0, 2, "%s no JVM was traced", label);
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);
        bool is_excused = gate_rule(report, jvm).outcome == GATE_EXCUSED;
        g_autofree char *summary = with_summary && !is_excused ? summary_sentence(jvm) : NULL;

        page_print(out, 0, 2, "%s pid %d (%s), traced for %s%s", label, jvm->identity.pid,
                   jvm->identity.main_class ?: "unknown program", duration_text(jvm_running_s(jvm)).text,
                   is_excused ? ", and left out as a build tool" : "");
        if (summary)
            page_print(out, 4, 0, "%s", summary);
    }
}

void diff_write(FILE *out, const struct report *before, const struct report *after, guint top)
{
    g_autoptr(GPtrArray) changes = compare_reports(before, after);

    if (changes->len)
        write_answer(out, changes);
    else
        page_print(out, 0, 0, "Nothing to compare: neither trace found a leak.");
    fputc('\n', out);
    write_side(out, "Before:", before, !changes->len);
    write_side(out, "After: ", after, !changes->len);
    for (guint i = 0; i < MIN(changes->len, top); i++)
        write_change(out, changes->pdata[i], i + 1, top, before->jvms->len > 1 || after->jvms->len > 1);
    if (changes->len > top) {
        fputc('\n', out);
        page_print(out, 0, 0, "Not shown: %s. Raise --top to see more.",
                   counted_text(changes->len - top, "more leak").text);
    }
}
