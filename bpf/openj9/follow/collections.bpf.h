/* The probes of gencon's collectors, and of the policies that have only its global one. The thread that needs
 * a collection runs it, and may run several before it lets the others go on. */
#pragma once

#include "bpf/follow/progress.bpf.h"
#include "bpf/openj9/follow/global.bpf.h"
#include "bpf/table/thinning.bpf.h"

/* The JVM's counts as of what was last followed. Not static: see `spaces`. */
struct {
    __u64 scavenges, marking, compaction;
    __u64 pause_of; /* the thread that began this one */
} followed;

static __always_inline __u64 count_at(__u64 address)
{
    return address ? read_word(address) : 0;
}

static __always_inline void catch_up(void)
{
    followed.scavenges = count_at(layout.gc.scavenges);
    followed.marking = count_at(layout.gc.latest_marking);
    followed.compaction = count_at(layout.gc.last_compaction);
}

/* A compiler may have inlined a probed function into its caller, and left the symbol. */
static __always_inline void check_followed(void)
{
    if (followed.scavenges != count_at(layout.gc.scavenges) ||
        followed.marking != count_at(layout.gc.latest_marking) ||
        followed.compaction != count_at(layout.gc.last_compaction)) {
        give_up_entries(BOTH_TABLES);
        state.cycle.finished.began_ns = 0;
    }
    catch_up();
}

/* MM_Collector::preCollect. One that was under way as the probes went on finds the tables empty. */
PROBE(on_collection_start)
{
    if (state.cycle.stage == STAGE_NONE)
        catch_up();
    else
        check_followed();
    followed.pause_of = bpf_get_current_pid_tgid();
    state.cycle.stage = STAGE_COLLECTING;
}

/* MM_MemorySubSpaceSemiSpace::mainTeardownForSuccessfulGC, which makes free memory of the old copies. */
PROBE(on_scavenged)
{
    find_spaces(read_word(layout.gc.scavenger + layout.at.scavenger_from_start),
                read_word(layout.gc.scavenger + layout.at.scavenger_from_end));
    count_collection();
    follow_scavenge(YOUNG_TABLE);
    followed.scavenges++;
    latest_statistics = layout.gc.scavenger + layout.at.scavenger_statistics;
}

/* MM_MemorySubSpaceSemiSpace::mainTeardownForAbortedGC: every object is back where it was. But the lists of
 * unfinalized objects have mostly lost the nursery's. */
PROBE(on_scavenge_aborted)
{
    state.last_droppable_id = state.last_id;
    followed.scavenges++;
}

/* MM_MemorySubSpaceGeneric::moveHeap(this, environment, start, end, new start), as the nursery shrinks. */
PROBE(on_nursery_slid)
{
    find_spaces(argument(regs, 2), argument(regs, 3));
    spaces.distance = argument(regs, 4) - argument(regs, 2);
    __sync_fetch_and_add(&state.era, 1);
    follow_slide(YOUNG_TABLE);
}

/* MM_GlobalCollectorDelegate::postMarkProcessing: who survives is settled, and nothing is freed yet. */
PROBE(on_marking_done)
{
    find_spaces(0, 0);
    state.cycle.finished = new_examination();
    count_collection();
    drop_unmarked(BOTH_TABLES);
    followed.marking = count_at(layout.gc.latest_marking);
    latest_statistics = layout.gc.global_collector + layout.at.global_statistics;
}

/* MM_CompactScheme::rebuildFreelist(this): every object has moved, and the table is whole. */
PROBE(on_compacted)
{
    __u64 compactor = argument(regs, 0);

    find_spaces(read_word(compactor + layout.at.compactor_from),
                read_word(compactor + layout.at.compactor_to));
    compaction.table = read_word(compactor + layout.at.compactor_table);
    compaction.heap_start = read_word(compactor + layout.at.compactor_heap_start);
    compaction.first = 0;
    __sync_fetch_and_add(&state.era, 1);
    allow_for_unseen_unloading();
    follow_compaction(BOTH_TABLES);
    followed.compaction = count_at(layout.gc.global_collections);
}

static __always_inline void end_collections(void)
{
    if (state.cycle.stage != STAGE_COLLECTING)
        return;
    check_followed();
    balance_tables(BOTH_TABLES);
    pause_cost.collected_ns = bpf_ktime_get_ns();
    if (state.cycle.finished.began_ns)
        end_examination(&state.cycle.finished, 0);
    else if (latest_statistics)
        note_occupancy(0);
    state.cycle.stage = STAGE_NONE;
}

/* For releaseExclusiveVMAccess(thread), whose calls nest. */
static __always_inline bool lets_others_go(const registers *regs)
{
    return read_word(read_word(argument(regs, 0) + layout.at.thread_omr) +
                     layout.at.omr_thread_exclusive_count) <= 1;
}

PROBE(on_collections_end)
{
    if (!lets_others_go(regs))
        return;
    end_collections();
    state.cycle.stage = STAGE_NONE;
}
