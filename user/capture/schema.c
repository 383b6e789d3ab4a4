#include "capture/schema.h"

#include "output/vocabulary.h"

#define TYPE_OF(member)                                                                                      \
    _Generic((member), uint64_t: COLUMN_U64, int64_t: COLUMN_U64, int: COLUMN_INT, unsigned: COLUMN_INT,     \
             bool: COLUMN_BOOL, double: COLUMN_DOUBLE, float: COLUMN_FLOAT, const char *: COLUMN_TEXT,       \
             struct stack: COLUMN_STACK)

/* Each table defines ROW as the type of its rows. */
#define VALUE(name, member)                                                                                  \
    {                                                                                                        \
        name, TYPE_OF(((ROW *)0)->member), offsetof(ROW, member), NULL, 0                                    \
    }
#define NAME(name, member)                                                                                   \
    {                                                                                                        \
        name, COLUMN_NAME, offsetof(ROW, member), NULL, 0                                                    \
    }
#define WORD_OF(name, member, word, last)                                                                    \
    {                                                                                                        \
        name, COLUMN_WORD, offsetof(ROW, member), word, (last) + 1                                           \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): member designators take none */
#define STACK(prefix, member)                                                                                \
    VALUE(prefix "stack", member), WORD_OF(prefix "stack_end", member.end, stack_end_word, STACK_BROKEN)

#define ORIGIN(prefix, member)                                                                               \
    WORD_OF(prefix "source", member.source, source_word, SOURCE_NATIVE),                                     \
        WORD_OF(prefix "resource", member.resource, resource_word, RESOURCE_COUNT - 1),                      \
        STACK(prefix, member.stack), VALUE(prefix "own_constructors", member.own_constructors)

#define TALLY(prefix, member)                                                                                \
    VALUE(prefix "live", member.live), VALUE(prefix "queued", member.queued),                                \
        VALUE(prefix "freed", member.freed), VALUE(prefix "unknown", member.unknown),                        \
        VALUE(prefix "live_bytes", member.live_bytes), VALUE(prefix "queued_bytes", member.queued_bytes),    \
        VALUE(prefix "estimated", member.estimated)
/* NOLINTEND(bugprone-macro-parentheses) */

static const char *resource_word(unsigned resource)
{
    return resource_row(resource)->key;
}

static const char *account_word(unsigned kind)
{
    return account_row(kind)->name;
}

static const char *doubt_word(unsigned doubt)
{
    return doubt_words(doubt)->key;
}

static const char *miss_word(unsigned miss)
{
    return (const char *[]){[MISS_ONLY_UNTRACKED] = "only_untracked",
                            [MISS_LETTER_CASE] = "letter_case",
                            [MISS_PACKAGE] = "package"}[miss];
}

/* clang-format off */
#define ROW struct options_row
const struct table_schema OPTIONS_TABLE = {"options", OWNED_BY_NONE, NULL, sizeof(ROW), (const struct column[]){
    VALUE("written_by", written_by),
    VALUE("top", options.top),
    VALUE("list_objects", options.list_objects),
    {0}}};
#undef ROW

#define ROW struct frame
const struct table_schema FRAMES_TABLE = {"frames", OWNED_BY_NONE, "frame", sizeof(ROW), (const struct column[]){
    NAME("class", class_name),
    NAME("method", method),
    VALUE("file", file),
    VALUE("line", line),
    WORD_OF("kind", kind, frame_kind_word, FRAME_NATIVE),
    {0}}};
#undef ROW

#define ROW struct jvm_row
const struct table_schema JVMS_TABLE = {"jvms", OWNED_BY_NONE, "jvm", sizeof(ROW), (const struct column[]){
    VALUE("pid", jvm.identity.pid),
    VALUE("container_pid", jvm.identity.placement.container_pid),
    VALUE("node", jvm.identity.placement.node),
    VALUE("namespace", jvm.identity.placement.pod_namespace),
    VALUE("pod", jvm.identity.placement.pod),
    VALUE("container", jvm.identity.placement.container),
    VALUE("container_id", jvm.identity.placement.container_id),
    VALUE("main_class", jvm.identity.main_class),
    NAME("java_version", jvm.identity.java_version),
    NAME("collector", jvm.identity.collector),
    VALUE("attached_unix_ms", jvm.identity.attached_unix_ms),
    VALUE("duration_seconds", jvm.duration_s),
    VALUE("stopped_seconds", jvm.stoppage.total_s),
    VALUE("stopped", jvm.stoppage.goes_on),
    VALUE("started", jvm.identity.is_started),
    VALUE("ended", jvm.jvm_ended),
    VALUE("called_exec", jvm.called_exec),
    VALUE("collections", jvm.collections),
    VALUE("old_collections", jvm.old_collections),
    VALUE("unfollowed_because", jvm.identity.unfollowed_because),
    VALUE("symbols_wanted", jvm.identity.symbols_wanted),
    VALUE("no_probes_because", jvm.identity.no_probes_because),
    VALUE("memory_untraced_because", jvm.identity.untraced_because[RESOURCE_MEMORY]),
    VALUE("zlib_untraced_because", jvm.identity.untraced_because[RESOURCE_ZLIB]),
    VALUE("descriptors_untraced_because", jvm.identity.untraced_because[RESOURCE_DESCRIPTOR]),
    VALUE("traces_allocations", jvm.identity.traces_allocations),
    VALUE("traces_constructors", jvm.identity.traces_constructors),
    VALUE("surveyed", jvm.identity.is_surveyed),
    VALUE("unsurveyed_because", jvm.unsurveyed_because),
    VALUE("has_objects", jvm.objects_listed),
    VALUE("untraced", jvm.is_untraced),
    VALUE("heap_max_bytes", jvm.identity.heap_max_bytes),
    VALUE("heap_used_bytes", jvm.heap.used_bytes),
    VALUE("heap_floor_bytes", jvm.heap.floor_bytes),
    VALUE("heap_growth_per_second", jvm.heap.growth_bytes_per_s),
    VALUE("heap_ran_out_seconds", jvm.heap.ran_out_at_s),
    VALUE("direct_bytes", jvm.gauges.accounts[ACCOUNT_DIRECT_MEMORY].used),
    VALUE("direct_bytes_limit", jvm.gauges.accounts[ACCOUNT_DIRECT_MEMORY].limit),
    VALUE("descriptors", jvm.gauges.accounts[ACCOUNT_DESCRIPTORS].used),
    VALUE("descriptors_limit", jvm.gauges.accounts[ACCOUNT_DESCRIPTORS].limit),
    VALUE("class_loaders", jvm.gauges.loaders),
    VALUE("metaspace_limit", jvm.gauges.metaspace_limit),
    WORD_OF("sampling", jvm.sampling.state, sampling_word, SAMPLING_UNAVAILABLE),
    VALUE("samples_offered", jvm.sampling.offered),
    VALUE("samples_kept", jvm.sampling.kept),
    VALUE("covered_bytes", jvm.sampling.covered_bytes),
    VALUE("missed_bytes", jvm.sampling.missed_bytes),
    VALUE("refills_unseen", jvm.sampling.refills_unseen),
    VALUE("has_no_buffers", jvm.sampling.has_no_buffers),
    VALUE("queue_length", jvm.queue.length),
    VALUE("queue_read_at_seconds", jvm.queue.read_at_s),
    VALUE("queue_predates_collection", jvm.queue.predates_collection),
    WORD_OF("queue_trend", jvm.queue.trend.direction, direction_word, TREND_GROWING),
    VALUE("queue_growth_per_second", jvm.queue.trend.per_second),
    VALUE("queue_grows_since_seconds", jvm.queue.trend.since_s),
    VALUE("queue_rise", jvm.queue.trend.rise),
    VALUE("finalizer_looks", jvm.queue.looks),
    WORD_OF("finalizer_state", jvm.queue.thread.activity, activity_word, FINALIZER_STUCK),
    STACK("finalizer_", jvm.queue.thread.stack),
    VALUE("finalizing_class", jvm.queue.thread.object_class),
    VALUE("finalizing_seen_seconds", jvm.queue.thread.object_seen_s),
    VALUE("finalizing_site_class", finalizing.class_name),
    ORIGIN("finalizing_", finalizing),
    TALLY("total_", jvm.total),
    VALUE("folded_objects", jvm.folded_objects),
    VALUE("filtered", jvm.filtered),
    VALUE("app_packages", jvm.app_packages),
    VALUE("hidden_sites", jvm.hidden_sites),
    VALUE("hidden_suspects", jvm.hidden_suspects),
    {0}}};
#undef ROW

#define ROW struct site_row
const struct table_schema SITES_TABLE = {"sites", OWNED_BY_JVM, "site", sizeof(ROW), (const struct column[]){
    NAME("class", origin.class_name),
    ORIGIN("", origin),
    WORD_OF("verdict", site.verdict, verdict_word, VERDICT_OK),
    WORD_OF("unconfirmed_because", site.doubt, doubt_word, DOUBTS - 1),
    TALLY("", site.tally),
    VALUE("departed_bytes", site.tally.departed_bytes),
    VALUE("cleaned", site.tally.cleaned),
    VALUE("queued_never_closed", site.tally.queued_open),
    VALUE("live_entries", site.tally.alive.entries),
    VALUE("young", site.tally.young),
    VALUE("young_bytes", site.tally.young_bytes),
    VALUE("left_open", site.tally.left_open),
    VALUE("left_open_bytes", site.tally.left_open_bytes),
    VALUE("left_open_early", site.tally.left_open_early),
    VALUE("left_open_unwatched", site.tally.unwatched),
    VALUE("left_open_found_closed", site.tally.found_closed),
    VALUE("live_variance", site.tally.alive.objects_variance),
    VALUE("live_bytes_variance", site.tally.alive.bytes_variance),
    VALUE("oldest_age_seconds", site.tally.oldest_age_s),
    VALUE("oldest_queued_age_seconds", site.tally.oldest_queued_age_s),
    VALUE("collections_survived", site.collections_survived),
    VALUE("growth_bytes_per_second", site.growth.bytes_per_s),
    VALUE("growth_objects_per_second", site.growth.objects_per_s),
    VALUE("growth_share", site.growth_share),
    VALUE("holder_rank", site.holder),
    VALUE("finalizer_looks", site.looks),
    VALUE("finalizer_share", site.finalizer_share),
    VALUE("waiting", site.waiting),
    VALUE("blocker", site.blocker),
    VALUE("folded", site.folded),
    VALUE("top_frame_guessed", site.tally.top_frame_guessed),
    {0}}};
#undef ROW

#define ROW struct heap_dump
const struct table_schema DUMPS_TABLE = {"dumps", OWNED_BY_JVM, "dump", sizeof(ROW), (const struct column[]){
    VALUE("began_unix_ms", began_unix_ms),
    VALUE("ended_unix_ms", ended_unix_ms),
    VALUE("address_mask", address_mask),
    VALUE("queue_is_exact", queue_is_exact),
    {0}}};
#undef ROW

#define ROW struct tracked_object
#define OBJECT VALUE("id", id), VALUE("address", address), VALUE("born_seconds", born_s), VALUE("thread", thread), \
    VALUE("queued", queued)
static const struct column OBJECTS[] = {OBJECT, {0}};
const struct table_schema DUMP_OBJECTS_TABLE = {"dump_objects", OWNED_BY_DUMP, NULL, sizeof(ROW),
    (const struct column[]){VALUE("site", site), OBJECT, {0}}};
#undef ROW

#define ROW struct heap_survey
#define HELD(prefix, grip) VALUE(prefix "objects", held[grip].objects), VALUE(prefix "bytes", held[grip].bytes)
const struct table_schema SURVEYS_TABLE = {"surveys", OWNED_BY_JVM, NULL, sizeof(ROW), (const struct column[]){
    VALUE("dump_name", dump_name),
    VALUE("taken_unix_ms", taken_unix_ms),
    VALUE("took_seconds", took_s),
    HELD("strong_", GRIP_STRONG),
    HELD("soft_", GRIP_SOFT),
    HELD("finalizer_", GRIP_FINALIZER),
    HELD("weak_", GRIP_WEAK),
    VALUE("dumped_objects", dumped_objects),
    VALUE("unreadable_references", unreadable),
    VALUE("omits_unmounted", omits_unmounted),
    {0}}};
#undef ROW

#define ROW struct holder
const struct table_schema HOLDERS_TABLE = {"holders", OWNED_BY_JVM, "holder", sizeof(ROW), (const struct column[]){
    NAME("name", name),
    VALUE("naming_steps", naming_steps),
    VALUE("entries", entries),
    VALUE("counted_objects", counted.objects),
    VALUE("counted_bytes", counted.bytes),
    VALUE("retained_bytes", retained_bytes),
    VALUE("shared_bytes", shared_bytes),
    VALUE("shares_with", shares_with),
    VALUE("evicts", evicts),
    VALUE("full_bytes", full_bytes),
    VALUE("loose_share", loose_share),
    WORD_OF("verdict", verdict, verdict_word, VERDICT_OK),
    WORD_OF("unconfirmed_because", doubt, doubt_word, DOUBTS - 1),
    VALUE("growth_bytes_per_second", growth_bytes_per_s),
    {0}}};
#undef ROW

const struct table_schema HOLDER_STEPS_TABLE = {"holder_steps", OWNED_BY_HOLDER, NULL, sizeof(const char *),
    (const struct column[]){{"step", COLUMN_NAME, 0, NULL, 0}, {0}}};

#define ROW struct class_amount
static const struct column CLASS_AMOUNTS[] = {
    NAME("class", class_name), VALUE("objects", amount.objects), VALUE("bytes", amount.bytes), {0}};
const struct table_schema SURVEY_CLASSES_TABLE = {"survey_classes", OWNED_BY_JVM, NULL, sizeof(ROW), CLASS_AMOUNTS};
const struct table_schema HOLDER_CLASSES_TABLE = {"holder_classes", OWNED_BY_HOLDER, NULL, sizeof(ROW), CLASS_AMOUNTS};
#undef ROW

#define ROW struct point
static const struct column POINTS[] = {VALUE("seconds", time_s), VALUE("value", value), VALUE("peak", peak), {0}};
#undef ROW

#define ROW struct total_row
const struct table_schema TOTALS_TABLE = {"total_series", OWNED_BY_JVM, NULL, sizeof(ROW), (const struct column[]){
    NAME("name", name), VALUE("seconds", point.time_s), VALUE("value", point.value), VALUE("peak", point.peak), {0}}};
#undef ROW

#define ROW struct account_table_row
const struct table_schema ACCOUNTS_TABLE = {"accounts", OWNED_BY_JVM, NULL, sizeof(ROW), (const struct column[]){
    WORD_OF("name", kind, account_word, ACCOUNTS - 1),
    VALUE("used", allowance.used),
    VALUE("used_limit", allowance.limit),
    WORD_OF("verdict", ruling.verdict, verdict_word, VERDICT_OK),
    WORD_OF("unconfirmed_because", ruling.doubt, doubt_word, DOUBTS - 1),
    VALUE("growth_per_second", ruling.growth_per_s),
    VALUE("growing_seconds", ruling.growing_s),
    VALUE("metaspace_per_second", ruling.metaspace_per_s),
    VALUE("loaders_per_second", ruling.loaders_per_s),
    VALUE("awaits_collection", ruling.awaits_collection),
    VALUE("holder_rank", ruling.holder),
    {0}}};
#undef ROW

#define ROW struct account_part
static const struct column ACCOUNT_PARTS[] = {
    WORD_OF("account", account, account_word, ACCOUNTS - 1), NAME("name", name), VALUE("thread_group", group),
    VALUE("amount", amount), {0}};
#undef ROW

#define ROW struct untraced_row
const struct table_schema UNTRACED_TABLE = {"untraced_resources", OWNED_BY_JVM, NULL, sizeof(ROW), (const struct column[]){
    WORD_OF("resource", resource, resource_word, RESOURCE_COUNT - 1), NAME("because", because), {0}}};
#undef ROW

#define ROW struct moment
static const struct column MOMENTS[] = {
    VALUE("seconds", time_s),
    VALUE("number", number),
    VALUE("allocated_bytes", allocated_bytes),
    VALUE("heap_bytes", totals[TOTAL_HEAP]),
    VALUE("heap_holds_garbage", heap_holds_garbage),
    VALUE("finalizable", totals[TOTAL_FINALIZABLE]),
    {0}};
#undef ROW

#define ROW struct level
static const struct column LEVELS[] = {
    VALUE("bytes", bytes), VALUE("objects", objects), VALUE("variance", noise), VALUE("variance_gone", gone), {0}};
#undef ROW

#define ROW struct keeping
static const struct column KEEPINGS[] = {
    VALUE("holder_rank", holder),
    VALUE("loose", is_loose),
    VALUE("entries", held.entries),
    VALUE("objects", held.objects),
    VALUE("bytes", held.bytes),
    VALUE("bytes_variance", held.bytes_variance),
    VALUE("first_born_seconds", first_born_s),
    VALUE("last_born_seconds", last_born_s),
    {0}};
#undef ROW

#define ROW struct class_count
static const struct column CLASS_COUNTS[] = {NAME("class", class_name), VALUE("count", count), {0}};
const struct table_schema LOSSES_TABLE = {"losses", OWNED_BY_JVM, NULL, sizeof(ROW),
    (const struct column[]){NAME("reason", class_name), VALUE("count", count), {0}}};
const struct table_schema MEMORY_TABLE = {"memory_parts", OWNED_BY_JVM, NULL, sizeof(ROW),
    (const struct column[]){NAME("part", class_name), VALUE("bytes", count), {0}}};
#undef ROW

#define ROW struct unmatched_glob
static const struct column GLOBS[] = {
    NAME("glob", glob), WORD_OF("near_miss", miss, miss_word, MISS_PACKAGE), VALUE("nearest_class", nearest_class), {0}};
#undef ROW

#define ROW struct maker
static const struct column MAKERS[] = {
    VALUE("thread", thread), VALUE("thread_group", group), VALUE("objects", objects), VALUE("bytes", bytes), {0}};
#undef ROW

#define ROW struct constructor_count
static const struct column CONSTRUCTORS[] = {NAME("signature", signature), VALUE("count", count), {0}};
#undef ROW

#define OF_JVM(name, row, columns, member, is_series) \
    {{name, OWNED_BY_JVM, NULL, sizeof(struct row), columns}, offsetof(struct jvm_report, member), is_series}
#define OF_SITE(name, row, columns, member, is_series) \
    {{name, OWNED_BY_SITE, NULL, sizeof(struct row), columns}, offsetof(struct site_report, member), is_series}

const struct list_schema LISTS[] = {
    OF_JVM("survey_moments", moment, MOMENTS, moments[BY_SURVEY], false),
    OF_JVM("collection_moments", moment, MOMENTS, moments[BY_COLLECTION], false),
    OF_JVM("reading_moments", moment, MOMENTS, moments[BY_READING], false),
    OF_SITE("survey_levels", level, LEVELS, levels[BY_SURVEY], false),
    OF_SITE("collection_levels", level, LEVELS, levels[BY_COLLECTION], false),
    OF_SITE("reading_levels", level, LEVELS, levels[BY_READING], false),
    {{"holder_levels", OWNED_BY_HOLDER, NULL, sizeof(struct level), LEVELS}, offsetof(struct holder, levels), false},
    OF_SITE("keepings", keeping, KEEPINGS, keepings, false),
    OF_JVM("account_parts", account_part, ACCOUNT_PARTS, gauges.parts, false),
    OF_SITE("left_open_series", point, POINTS, left_open, true),
    OF_JVM("finalized_series", point, POINTS, queue.finalized, true),
    OF_JVM("finalizer_classes", class_count, CLASS_COUNTS, queue.looked_at, false),
    OF_JVM("queue_series", point, POINTS, queue.series, true),
    OF_JVM("collection_series", point, POINTS, collection_series, true),
    OF_JVM("old_collection_series", point, POINTS, old_collection_series, true),
    OF_JVM("queued_without_site", class_count, CLASS_COUNTS, queue.untracked, false),
    OF_JVM("created_classes", class_count, CLASS_COUNTS, classes, false),
    OF_JVM("unmatched_globs", unmatched_glob, GLOBS, unmatched_globs, false),
    OF_SITE("live_bytes_series", point, POINTS, live_bytes, true),
    OF_SITE("queued_series", point, POINTS, queued, true),
    OF_SITE("threads", maker, MAKERS, makers, false),
    OF_SITE("constructors", constructor_count, CONSTRUCTORS, constructors, false),
    OF_SITE("objects", tracked_object, OBJECTS, objects, false),
    {{0}, 0, false},
};
/* clang-format on */
