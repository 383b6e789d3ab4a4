#include "fleet/bulletin.h"

#include "base/clock.h"

static void free_ledger(gpointer ledger)
{
    ledger_free(*(struct ledger **)ledger);
}

struct ledger **shared_ledger_new(void)
{
    struct ledger **ledger = g_atomic_rc_box_new(struct ledger *);

    *ledger = ledger_new_frugal();
    return ledger;
}

void shared_ledger_release(struct ledger **ledger)
{
    g_atomic_rc_box_release_full(ledger, free_ledger);
}

struct bulletin *bulletin_new(struct ledger **ledger, const struct class_filter *filter, enum detail detail)
{
    struct bulletin *bulletin = g_atomic_rc_box_new(struct bulletin);

    *bulletin = (struct bulletin){report_new(), g_atomic_rc_box_acquire(ledger), now_s(), detail};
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
