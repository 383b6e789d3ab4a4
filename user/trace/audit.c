#include "trace/audit.h"

#include <math.h>

#include "ledger/history.h"
#include "trace/budget/crews.h"
#include "trace/epoch.h"

enum {
    AUDITED_ENTRIES = 64,
    /* Threads that had passed the probe when we attached, and listed their object after our first reading. */
    REGISTERING_AT_ATTACH = 1024,
};

void audit_addresses(struct audit *audit, struct runtime *runtime, const struct probes *probes,
                     const struct tables *tables, const struct stacks *stacks)
{
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    struct epoch epoch;
    bool wrong = false;

    if (!epoch_begin(&epoch, probes, runtime))
        return;
    table_view_take(tables, &view);
    for (int i = 0; i < AUDITED_ENTRIES && table_view_length(&view) && !wrong; i++) {
        size_t run;
        const struct entry *entry = table_view_run(&view, g_random_int() % table_view_length(&view), &run);
        uint64_t klass = stacks_klass(stacks, entry->stack_id);

        /* G1 may overwrite a dead object that it left in place before we learn of its death. A new sample may
         * have no header yet. */
        if (table_view_standing(&view, entry) == ENTRY_FOLLOWED && klass &&
            (entry->flags & ENTRY_FINALIZABLE || entry->id <= probes->state->last_collected_id) &&
            !(entry->flags & ENTRY_LEFT_IN_PLACE))
            wrong = runtime->kind->class_of(runtime, entry->address) != klass;
    }
    if (wrong && epoch_holds(&epoch))
        audit->failed = true;
}

void audit_deaths(struct audit *audit, const struct probes *probes, uint64_t unmatched)
{
    const volatile __u64 *lost = probes->state->lost;
    uint64_t explained = lost[KERNEL_LOSS_TABLE_FULL] + lost[KERNEL_LOSS_TABLE_LATE] +
                         lost[KERNEL_LOSS_NOT_FOLLOWED] + lost[KERNEL_LOSS_CAPTURE_FAILED] +
                         lost[KERNEL_LOSS_THINNED];

    if (!audit->has_baseline)
        audit->unmatched_at_first = unmatched;
    audit->has_baseline = true;
    if (unmatched > audit->unmatched_at_first + explained + REGISTERING_AT_ATTACH &&
        !crew_has_rested(probes->state, CREW_OBJECTS))
        audit->failed = true;
}

/* RESOURCE_NONE stands for finalizable objects. */
static bool is_of(const struct origin *origin, enum resource resource)
{
    return resource ? origin->source == SOURCE_NATIVE && origin->resource == resource
                    : origin->source == SOURCE_FINALIZABLE;
}

static double error_in_objects(const struct audit *audit, const struct snapshot *snapshot,
                               const struct tally *sum)
{
    double most = (double)snapshot->queue.registered,
           least = MAX(most - (double)audit->unmatched_at_first, 0);
    double estimated = (double)(sum->live + sum->queued);

    return snapshot->lost[LOSS_OBJECTS_RESTED] && snapshot->queue.read_at_s >= 0
               ? MAX(most - estimated, estimated - least)
               : 0;
}

static uint64_t total_of_handles(const struct snapshot *snapshot, enum resource resource)
{
    return resource_row(resource)->has_sizes
               ? snapshot->native.shifts[resource].data_bytes
               : snapshot->gauges.accounts[resource_row(resource)->account].used;
}

void audit_note_first_total(struct audit *audit, const struct snapshot *snapshot, enum resource resource,
                            uint64_t data_bytes)
{
    if (!audit->has_first_total[resource])
        audit->first_totals[resource] =
            resource_row(resource)->has_sizes ? data_bytes : total_of_handles(snapshot, resource);
    audit->has_first_total[resource] = true;
}

static double error_in_handles(const struct audit *audit, const struct snapshot *snapshot,
                               const struct tally *sum, enum resource resource)
{
    double rise = (double)total_of_handles(snapshot, resource) - (double)audit->first_totals[resource];
    double seen = (double)(resource_row(resource)->has_sizes ? sum->live_bytes : sum->live) +
                  (double)sum->unknown * tally_mean_size(sum, resource);

    return snapshot->native.shifts[resource].has_rested ? MAX(rise - seen, 0) : 0;
}

/* A shift that falls into a burst takes the rest before it for one too. */
static double excess_of_buffers(const struct stacks *stacks, const struct snapshot *snapshot)
{
    double bytes = 0;

    for (int site = 0;
         snapshot->native.shifts[RESOURCE_MEMORY].has_rested && site < (int)snapshot->tallies->len; site++) {
        const struct origin *origin = stacks_origin(stacks, site);

        if (is_of(origin, RESOURCE_MEMORY) && origin_row(origin)->account == ACCOUNT_DIRECT_MEMORY)
            bytes += (double)tally_of(snapshot->tallies, site)->live_bytes;
    }
    return MAX(bytes - (double)snapshot->gauges.accounts[ACCOUNT_DIRECT_MEMORY].used, 0);
}

void audit_margins(const struct audit *audit, const struct stacks *stacks, struct snapshot *snapshot)
{
    for (enum resource resource = RESOURCE_NONE; resource < RESOURCE_COUNT; resource++) {
        struct tally sum = {0};
        double error;

        for (int site = 0; site < (int)snapshot->tallies->len; site++) {
            if (is_of(stacks_origin(stacks, site), resource))
                tally_add(&sum, tally_of(snapshot->tallies, site));
        }
        error = resource ? error_in_handles(audit, snapshot, &sum, resource)
                         : error_in_objects(audit, snapshot, &sum);
        if (resource == RESOURCE_MEMORY)
            error = MAX(error, excess_of_buffers(stacks, snapshot));
        for (int site = 0; error && site < (int)snapshot->tallies->len; site++) {
            struct tally *tally = tally_of(snapshot->tallies, site);
            double size;

            if (!is_of(stacks_origin(stacks, site), resource))
                continue;
            size = MAX(tally_mean_size(tally, resource), tally_mean_size(&sum, resource));
            tally_widen(tally, pow(error / size / margin_of(1), 2));
        }
    }
}
