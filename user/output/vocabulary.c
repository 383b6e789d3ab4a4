#include "output/vocabulary.h"

const char *verdict_word(enum verdict verdict)
{
    return (const char *[]){
        [VERDICT_BACKLOG] = "backlog",
        [VERDICT_LEAK] = "leak",
        [VERDICT_UNCONFIRMED] = "unconfirmed",
        [VERDICT_OK] = "ok",
    }[verdict];
}

const char *source_word(enum source source)
{
    return (const char *[]){
        [SOURCE_FINALIZABLE] = "finalizable",
        [SOURCE_SAMPLED] = "sampled",
        [SOURCE_USDT] = "usdt",
        [SOURCE_NATIVE] = "native",
    }[source];
}

const char *making_word(enum account_kind kind)
{
    return (const char *[ACCOUNTS]){
               [ACCOUNT_DIRECT_MEMORY] = "allocated", [ACCOUNT_NATIVE_MEMORY] = "allocated",
               [ACCOUNT_ZLIB_STREAMS] = "opened",     [ACCOUNT_DESCRIPTORS] = "opened",
               [ACCOUNT_THREADS] = "started",         [ACCOUNT_CLASSES] = "loaded",
           }[kind]
               ?: "made";
}

char *limit_words(const struct origin *origin)
{
    return origin->resource ? g_strconcat("reaches ", account_row(origin_row(origin)->account)->limit, NULL)
                            : g_strdup("fills the heap");
}

struct quantity amount_text(enum account_kind kind, uint64_t amount)
{
    return account_row(kind)->is_in_bytes ? bytes_text(amount) : count_text(amount);
}

struct quantity growth_text(enum account_kind kind, double per_s)
{
    return account_row(kind)->is_in_bytes ? per_minute_text(per_s) : rough_text(MIN(per_s * 60, 1e18));
}

const char *stack_end_word(enum stack_end end)
{
    return (const char *[]){
        [STACK_COMPLETE] = "complete",
        [STACK_TOO_DEEP] = "too_deep",
        [STACK_BROKEN] = "broken",
    }[end];
}

const char *activity_word(enum finalizer_activity activity)
{
    return (const char *[]){
        [FINALIZER_UNSEEN] = "unseen",
        [FINALIZER_IDLE] = "idle",
        [FINALIZER_WORKING] = "working",
        [FINALIZER_STUCK] = "stuck",
    }[activity];
}

const char *direction_word(enum direction direction)
{
    return (const char *[]){
        [TREND_UNKNOWN] = "unknown", [TREND_EMPTY] = "empty",     [TREND_SHRINKING] = "shrinking",
        [TREND_LEVEL] = "level",     [TREND_GROWING] = "growing",
    }[direction];
}

const char *frame_kind_word(enum frame_kind kind)
{
    return (const char *[]){
        [FRAME_JAVA] = "java", [FRAME_UNKNOWN] = "unknown", [FRAME_HIDDEN] = "hidden",
        [FRAME_STUB] = "stub", [FRAME_NATIVE] = "native",
    }[kind];
}

const char *sampling_word(enum sampling_state state)
{
    return (const char *[]){
        [SAMPLING_ON] = "on",
        [SAMPLING_REPLACED] = "replaced",
        [SAMPLING_UNAVAILABLE] = "unavailable",
    }[state];
}

static const struct doubt_words DOUBT_WORDS[DOUBTS] = {
    [DOUBT_NO_OLD_COLLECTION] =
        {"no_old_collection", "no collection has examined old objects yet, so it may be garbage",
         "Trace through 4 old collections; `jcmd PID GC.run` forces one, with a pause."},
    [DOUBT_FEW_COLLECTIONS] = {"few_old_collections",
                               "too few collections have examined old objects while it grew",
                               "Trace through 4 old collections, seconds or more apart; `jcmd PID GC.run` "
                               "forces one, with a pause."},
    [DOUBT_FEW_SAMPLES] = {"few_samples", "too few of its objects were seen to rule out chance",
                           TRACE_LONGER ", or under more load."},
    [DOUBT_TOTAL_NOT_GROWING] =
        {"total_not_growing",
         "the JVM's own total is not growing with it, so it may only be replacing older objects",
         TRACE_LONGER ": a cache levels off once it has turned over, and a leak does not."},
    [DOUBT_UNSTEADY] = {"unsteady",
                        "it is slowing, rises unevenly or is recovering from a fall, so it may yet level off",
                        TRACE_LONGER ": until it levels off, or is past its earlier peak."},
    [DOUBT_RIVAL] =
        {"rival_site",
         "another site explains the JVM's growth as well, and one of them may be a cache turning over",
         TRACE_LONGER ": a cache levels off once it has turned over, and a leak does not."},
    [DOUBT_NOT_FOLLOWED] = {"not_followed", "its objects were only counted as they were made",
                            "Run the JVM with G1, Parallel, Serial, ZGC, Shenandoah or gencon, on a build "
                            "that docs/support.md lists."},
    [DOUBT_RELEASES_MISSED] =
        {"releases_missed",
         "it was watched only part of the time, and what it left open may have been released in between",
         "Raise --max-cpu, so that it is watched all the time."},
    [DOUBT_TOO_SOON] = {"too_soon", "it has not grown for long enough to tell it from a warm-up",
                        TRACE_LONGER ": a warm-up levels off, and a leak does not."},
    [DOUBT_EVICTS] = {"evicts",
                      "it is a cache that has a fixed size or drops entries by itself, and it has room",
                      "Check that the cache's largest size fits within the limit."},
    [DOUBT_POOL] = {"pool",
                    "it only refills a pool that it found empty, so another borrower may be the one at fault",
                    "Look for a path that borrows from the pool and does not give back."},
};

const struct doubt_words *doubt_words(enum doubt doubt)
{
    return &DOUBT_WORDS[doubt];
}

static const struct loss_words LOSSES[] = {
    [LOSS_TABLE_FULL] = {"table_full", "object", "not followed, because the table was full",
                         "Raise --max-objects."},
    [LOSS_TABLE_LATE] = {"table_late", "object", "not followed, because memory could not be added in time",
                         "Give jleakbpf more CPU time (nice -n -10), and check its memory limit."},
    [LOSS_NOT_FOLLOWED] = {"not_followed", "object", "dropped in a collection that could not be followed",
                           "Trace again; if it recurs, report it with the Java version and JVM flags."},
    [LOSS_CAPTURE_FAILED] = {"capture_failed", "object", "missed, because a class or thread was unreadable",
                             "Check whether the JVM's memory is being swapped out, and trace again."},
    [LOSS_STACK_TABLE_FULL] = {"stack_table_full", "object",
                               "with no class or stack, because there were too many distinct stacks",
                               "Trace for a shorter time (-d)."},
    [LOSS_STACK_BROKEN] = {"stack_broken", "object", "whose stack could not be walked to its end",
                           "The frames shown are right; look for a site with the same top frames."},
    [LOSS_FRAME_UNKNOWN] = {"frame_unknown", "frame", "whose code was freed before it could be named",
                            "Trace again once the JVM has warmed up."},
    [LOSS_RING_FULL] = {"ring_full", "record",
                        "(names, constructor calls, --events lines) dropped because they came too fast; "
                        "object counts are not affected",
                        "Leave out --events, or give jleakbpf more CPU time (nice -n -10)."},
    [LOSS_QUEUE_UNREAD] = {"queue_unread", "reading", "of the finalizer queue given up",
                           "Trace for longer, so that one fits between two collections."},
    [LOSS_THINNED] = {"thinned", "object",
                      "dropped at random, for room or to spare the JVM; the rest stand for them, so their "
                      "sites are estimates",
                      "Raise --max-objects, or the limit that another gap names, for exact counts."},
    [LOSS_CONSTRUCTOR_UNSEEN] =
        {"constructor_unseen", "object",
         "with no constructor counted: cloned, deserialised, or nested more than 256 deep",
         "Their other counts are right."},
    [LOSS_CPU_GUARD] = {"cpu_guard", "object",
                        "passed over, by estimate, to spare the JVM's CPU; the rest stand for them",
                        "Raise --max-cpu for exact counts."},
    [LOSS_PASS_GUARD] = {"pass_guard", "collection",
                         "after which the table was thinned, to spare the JVM's CPU",
                         "Raise --max-cpu for exact counts."},
    [LOSS_OBJECTS_RESTED] = {"objects_rested", "break",
                             "in capturing finalizable objects and chosen classes, to spare the JVM's CPU; "
                             "their sites are estimates",
                             "Raise --max-cpu for exact counts."},
    [LOSS_HANDLES_RESTED] = {"handles_rested", "break",
                             "in watching files, sockets, zlib streams or native memory, to spare the JVM's "
                             "CPU; their sites are estimates",
                             "Raise --max-cpu for exact counts."},
    [LOSS_ARMED_RESTED] = {"armed_rested", "break",
                           "in watching malloc, mappings, threads or classes, to spare the JVM's CPU or as "
                           "they had stopped growing; their sites are estimates",
                           "Raise --max-cpu for exact counts."},
    [LOSS_FOLLOWING_RESTED] =
        {"following_rested", "break",
         "in following collections, which came too fast; each one loses every object that was tracked",
         "Raise --max-cpu, or give the JVM a larger heap."},
    [LOSS_CLOCK_RESTED] = {"clock_rested", "break",
                           "in timing safepoints, which came too fast; a stuck finalizer takes longer to "
                           "show, and a heap dump can be missed",
                           "Raise --max-cpu for fewer breaks."},
    [LOSS_PAUSE_GUARD] = {"pause_guard", "collection",
                          "after which the table was thinned, to keep the JVM's pauses short",
                          "Raise --max-pause for exact counts."},
    [LOSS_SAMPLING_RESTED] =
        {"sampling_rested", "break",
         "in sampling, to spare the JVM's CPU; bursts may read high or low, and a leak takes longer to show",
         "Raise --max-cpu for fewer breaks."},
    [LOSS_SAMPLING_REFUSED] = {"sampling_refused", "second",
                               "added to a break, as the kernel refused to put its probes back",
                               "Check the limits on memory and open files."},
    [LOSS_HANDLES_FULL] = {"handles_full", "native handle", "not followed, because their table was full",
                           "Raise --max-objects."},
    [LOSS_DUMP_MISSED] = {"dump_missed", "heap dump",
                          "written while objects were moving, so their addresses are not known",
                          "Take another dump."},
    [LOSS_DUMP_FORGOTTEN] = {"dump_forgotten", "heap dump", "forgotten, as only the latest four are kept",
                             "Give why and whois one of those."},
    [LOSS_SURVEY_FAILED] = {"survey_failed", "survey", "of the heap given up",
                            "`jleakbpf heap` says why; old collections serve instead."},
};
G_STATIC_ASSERT(G_N_ELEMENTS(LOSSES) == LOSS_COUNT);

const struct loss_words *loss_words(enum loss loss)
{
    return &LOSSES[loss];
}

const char *untracked_words(const struct jvm_report *jvm)
{
    bool objects_lost = jvm->lost[LOSS_TABLE_FULL] || jvm->lost[LOSS_TABLE_LATE] ||
                        jvm->lost[LOSS_NOT_FOLLOWED] || jvm->lost[LOSS_CAPTURE_FAILED] ||
                        jvm->lost[LOSS_THINNED] || jvm->lost[LOSS_CPU_GUARD] ||
                        jvm->lost[LOSS_OBJECTS_RESTED];

    if (jvm->identity.unfollowed_because)
        return "not followed";
    return objects_lost ? "older than the attach, or lost" : "older than the attach";
}
