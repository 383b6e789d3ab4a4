#include "output/json_accounts.h"

#include "accounts/accounts.h"
#include "output/json_values.h"
#include "output/next_step.h"
#include "output/vocabulary.h"

static json_t *count_or_null(uint64_t count)
{
    return count ? json_integer((json_int_t)count) : json_null();
}

static void add_part(json_t *parts, const char *name, const char *group, uint64_t amount)
{
    json_array_append_new(parts, json_pack("{so so sI}", "name", json_from_text(name), "group",
                                           json_from_text(group), "used", (json_int_t)amount));
}

static json_t *parts_json(const struct gauge_reading *gauges, enum account_kind kind)
{
    json_t *parts = json_array();

    for (enum memory_part part = 0; kind == ACCOUNT_PROCESS_MEMORY && part < MEMORY_PARTS; part++)
        add_part(parts, memory_part_word(part), NULL, gauges->memory[part]);
    for (guint i = 0; gauges->parts && i < gauges->parts->len; i++) {
        const struct account_part *part = &g_array_index(gauges->parts, struct account_part, i);

        if (part->account == kind)
            add_part(parts, part->name, part->group, part->amount);
    }
    return parts;
}

static json_t *account_json(const struct jvm_report *jvm, const struct account *account)
{
    const struct account_row *row = account_row(account->kind);
    const struct frame *pool = account->verdict == VERDICT_LEAK ? account_pool(jvm, account->kind) : NULL;
    json_t *object = json_pack(
        "{ss ss sI so so so ss so so so sb so}", "name", row->name, "unit",
        row->is_in_bytes ? "bytes" : "count", "used", (json_int_t)account->used, "limit",
        count_or_null(account->limit), "growth_per_second", json_from_real(account->growth_per_s),
        "full_in_seconds", account->full_in_s >= 0 ? json_from_real(account->full_in_s) : json_null(),
        "verdict", verdict_word(account->verdict), "unconfirmed_because",
        json_from_text(doubt_words(account->doubt)->key), "holder", count_or_null(account->holder), "pool",
        json_from_text(pool ? pool->class_name : NULL), "awaits_collection",
        jvm->accounts[account->kind].awaits_collection, "parts", parts_json(&jvm->gauges, account->kind));

    json_object_set_new(object, "next_step", json_take_text(next_step_of_account(jvm, account)));
    if (account->kind == ACCOUNT_NATIVE_MEMORY)
        json_object_set_new(object, "asked_for_per_second",
                            account->asked_per_s ? json_from_real(account->asked_per_s) : json_null());
    if (account->kind == ACCOUNT_CLASSES)
        json_object_update_new(
            object, json_pack("{sI sI so}", "loaders", (json_int_t)jvm->gauges.loaders, "metaspace_bytes",
                              (json_int_t)jvm->gauges.memory[MEMORY_METASPACE], "metaspace_limit_bytes",
                              count_or_null(jvm->gauges.metaspace_limit)));
    return object;
}

json_t *json_from_accounts(const struct jvm_report *jvm)
{
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts);
    json_t *list = json_array();

    for (guint i = 0; i < count; i++)
        json_array_append_new(list, account_json(jvm, &accounts[i]));
    return list;
}
