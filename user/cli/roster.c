#include "cli/roster.h"

#include "judge/build_tools.h"
#include "judge/gate.h"

void roster_init(struct roster *roster)
{
    *roster = (struct roster){.ended = g_ptr_array_new_with_free_func(bulletin_release)};
    g_mutex_init(&roster->lock);
}

void roster_clear(struct roster *roster)
{
    g_ptr_array_unref(roster->ended);
    g_mutex_clear(&roster->lock);
}

/* One that was not seen whole keeps --fail-on-leak from passing, so it outranks a healthy one. */
static int compare_worth(const struct bulletin *left, const struct bulletin *right)
{
    const struct jvm_report *a = bulletin_jvm(left), *b = bulletin_jvm(right);

    return (int)role_of(b) - (int)role_of(a)
               ?: (int)gate_rule_alone(b).outcome - (int)gate_rule_alone(a).outcome;
}

/* When there are too many, the oldest of those that are worth least gives way. */
void roster_add_ended(struct roster *roster, struct bulletin *last)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    guint victim = 0;

    g_ptr_array_add(roster->ended, bulletin_hold(last));
    if (roster->ended->len <= ROSTER_ENDED_LIMIT)
        return;
    for (guint i = 1; i < roster->ended->len; i++) {
        if (compare_worth(roster->ended->pdata[i], roster->ended->pdata[victim]) < 0)
            victim = i;
    }
    g_ptr_array_remove_index(roster->ended, victim);
    roster->forgotten++;
}

static int compare_places(gconstpointer left, gconstpointer right)
{
    const struct jvm_report *a = bulletin_jvm(*(struct bulletin *const *)left),
                            *b = bulletin_jvm(*(struct bulletin *const *)right);

    return (int)role_of(a) - (int)role_of(b) ?: jvm_has_suspect(b) - jvm_has_suspect(a) ?: a->identity.pid - b->identity.pid;
}

struct report *roster_report(struct roster *roster, struct fleet *fleet)
{
    g_autoptr(GArray) members = fleet_view(fleet);
    guint refused = fleet_count_ever_refused(fleet);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    g_autoptr(GHashTable) ledgers = g_hash_table_new(NULL, NULL);
    GPtrArray *bulletins = g_ptr_array_new_with_free_func(bulletin_release);
    struct report *report;

    for (guint i = 0; i < roster->ended->len + members->len; i++) {
        struct bulletin *bulletin =
            i < roster->ended->len
                ? roster->ended->pdata[i]
                : g_array_index(members, struct member_view, i - roster->ended->len).bulletin;

        if (bulletin && g_hash_table_add(ledgers, bulletin->ledger))
            g_ptr_array_add(bulletins, bulletin_hold(bulletin));
    }
    g_ptr_array_sort(bulletins, compare_places);
    report = bulletins_report(bulletins);
    report->refused_jvms = refused;
    return report;
}
