#include "output/html/findings.h"

#include "output/html/values.h"
#include "output/next_step.h"
#include "output/vocabulary.h"

static void put_line(json_t *object, const struct jvm_report *jvm, const struct site_report *sum,
                     struct name_table *names)
{
    const struct handle_row *row = origin_row(sum->origin);

    put_count(object, "site", leading_site_rank(jvm, sum));
    put_count(object, "sites", g_array_index(jvm->findings, struct finding, sum->finding - 1).sites->len);
    if (sum->verdict == VERDICT_LEAK) {
        g_autofree char *growth =
            row->is_measured ? g_strdup(per_minute_text(sum->growth.bytes_per_s).text)
                             : g_strdup_printf("%s %s%s", rough_text(sum->growth.objects_per_s * 60).text,
                                               row->noun, plural_ending(row->noun));

        put_name(object, "growth", names, growth);
    }
}

/* Takes over `next`. */
static json_t *finding_json(const struct jvm_report *jvm, const struct lead *lead, char *next,
                            struct name_table *names)
{
    json_t *object = json_pack("{ss ss}", "verdict", verdict_word(lead->verdict), "account",
                               account_row(lead->account.kind)->name);

    put_count(object, "holder", heap_survey_holder(jvm->survey, lead->holder) ? lead->holder : 0);
    if (lead->finding)
        put_line(object, jvm, lead->finding, names);
    put_name(object, "next", names, next);
    g_free(next);
    return object;
}

static bool is_worth_a_look(const struct jvm_report *jvm, const struct site_report *sum)
{
    return sum->verdict == VERDICT_LEAK || (sum->verdict == VERDICT_BACKLOG && !jvm_is_blocked(jvm));
}

json_t *html_findings(const struct jvm_report *jvm, const struct lead *lead, struct name_table *names)
{
    g_autoptr(GHashTable) named_holders = g_hash_table_new(NULL, NULL);
    json_t *list = json_array();

    if (lead->verdict == VERDICT_OK)
        return list;
    json_array_append_new(list, finding_json(jvm, lead, next_step_of_jvm(jvm), names));
    g_hash_table_add(named_holders, GUINT_TO_POINTER(lead->holder));
    for (guint i = 0; i < jvm->findings->len; i++) {
        const struct site_report *sum = &g_array_index(jvm->findings, struct finding, i).sum;
        struct lead other = {sum->verdict, .account = {.kind = origin_row(sum->origin)->account}, sum,
                             sum->holder};

        if (sum == lead->finding || !is_worth_a_look(jvm, sum))
            continue;
        if (sum->verdict == VERDICT_BACKLOG)
            other.account.kind = ACCOUNT_FINALIZER_QUEUE;
        json_array_append_new(list, finding_json(jvm, &other, next_step_of_site(jvm, sum), names));
        g_hash_table_add(named_holders, GUINT_TO_POINTER(sum->holder));
    }
    for (guint rank = 1; jvm_growing_holder(jvm) && heap_survey_holder(jvm->survey, rank); rank++) {
        const struct holder *holder = heap_survey_holder(jvm->survey, rank);
        struct lead other = {VERDICT_LEAK, .account = {.kind = ACCOUNT_HEAP}, NULL, rank};

        if (holder->verdict == VERDICT_LEAK && !g_hash_table_contains(named_holders, GUINT_TO_POINTER(rank)))
            json_array_append_new(list, finding_json(jvm, &other, next_step_of_holder(jvm, holder), names));
    }
    return list;
}
