#include "fleet/bulletin.h"

#include "base/clock.h"

static void free_ledger(gpointer ledger)
{
    ledger_free(*(struct ledger **)ledger);
}

struct ledger **shared_ledger_new(bool is_frugal)
{
    struct ledger **ledger = g_atomic_rc_box_new(struct ledger *);

    *ledger = is_frugal ? ledger_new_frugal() : ledger_new();
    return ledger;
}

void shared_ledger_release(struct ledger **ledger)
{
    g_atomic_rc_box_release_full(ledger, free_ledger);
}

void earlier_traces_add(struct earlier_traces *earlier, const struct jvm_report *ended)
{
    earlier->count++;
    earlier->old_collections += ended->old_collections;
    earlier->folded_objects += ended->folded_objects;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        earlier->lost[loss] += ended->lost[loss];
}

void earlier_traces_carry_into(const struct earlier_traces *earlier, struct jvm_report *jvm)
{
    jvm->old_collections += earlier->old_collections;
    jvm->folded_objects += earlier->folded_objects;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        jvm->lost[loss] += earlier->lost[loss];
}

struct bulletin *bulletin_new(struct ledger **ledger, const struct class_filter *filter, enum detail detail,
                              const struct earlier_traces *earlier)
{
    struct bulletin *bulletin = g_atomic_rc_box_new(struct bulletin);

    *bulletin = (struct bulletin){report_new(), g_atomic_rc_box_acquire(ledger), now_s(), detail, *earlier};
    report_add_jvm(bulletin->report, *ledger, filter);
    return bulletin;
}

static void clear_bulletin(gpointer data)
{
    struct bulletin *bulletin = data;

    report_free(bulletin->report);
    shared_ledger_release(bulletin->ledger);
}

struct bulletin *bulletin_hold(struct bulletin *bulletin)
{
    return bulletin ? g_atomic_rc_box_acquire(bulletin) : NULL;
}

void bulletin_release(gpointer bulletin)
{
    if (bulletin)
        g_atomic_rc_box_release_full(bulletin, clear_bulletin);
}

struct report *bulletins_report(GPtrArray *bulletins)
{
    struct report *report = report_new();

    g_array_set_clear_func(report->jvms, NULL);
    for (guint i = 0; i < bulletins->len; i++)
        g_array_append_vals(report->jvms, bulletin_jvm(bulletins->pdata[i]), 1);
    report->keepsakes = bulletins;
    return report;
}
