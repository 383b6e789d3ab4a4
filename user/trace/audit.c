#include "trace/audit.h"

#include "trace/epoch.h"

enum {
    AUDITED_ENTRIES = 64,
    /* Threads that had passed the probe when we attached, and listed their object after our first reading. */
    REGISTERING_AT_ATTACH = 1024,
};

void audit_addresses(struct audit *audit, struct heap *heap, const struct probes *probes,
                     const struct tables *tables, const struct stacks *stacks)
{
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    struct epoch epoch;
    bool wrong = false;

    if (!epoch_begin(&epoch, probes, heap))
        return;
    table_view_take(tables, &view);
    for (int i = 0; i < AUDITED_ENTRIES && table_view_length(&view) && !wrong; i++) {
        size_t run;
        const struct entry *entry = table_view_run(&view, g_random_int() % table_view_length(&view), &run);
        uint64_t klass = stacks_klass(stacks, entry->stack_id);

        /* G1 may overwrite a dead object that it left in place before we learn of its death. A new sample may
         * have no header yet. */
        if (entry->address && klass &&
            (entry->flags & ENTRY_FINALIZABLE || entry->id <= probes->state->last_collected_id) &&
            !(entry->flags & ENTRY_LEFT_IN_PLACE))
            wrong = heap_klass(heap, entry->address) != klass;
    }
    if (wrong && epoch_holds(&epoch))
        audit->failed = true;
}

void audit_deaths(struct audit *audit, const struct probes *probes, uint64_t unmatched)
{
    const volatile __u64 *lost = probes->state->lost;
    uint64_t explained = lost[KERNEL_LOSS_TABLE_FULL] + lost[KERNEL_LOSS_TABLE_LATE] +
                         lost[KERNEL_LOSS_NOT_FOLLOWED] + lost[KERNEL_LOSS_CAPTURE_FAILED] +
                         lost[KERNEL_LOSS_THINNED] + lost[KERNEL_LOSS_CPU_GUARD];

    if (!audit->has_baseline)
        audit->unmatched_at_first = unmatched;
    audit->has_baseline = true;
    if (unmatched > audit->unmatched_at_first + explained + REGISTERING_AT_ATTACH)
        audit->failed = true;
}
