#include "trace/records.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "base/clock.h"

#define DRAIN_LIMIT_S 0.05

enum {
    RECORDS_PER_CLOCK_CHECK = 64,
    NS_PER_US = 1000,
};

struct records {
    struct ring_buffer *ring;
    struct stacks *stacks;
    struct thread_names *threads;
    struct constructions *constructions;
    struct tracer_options options;
    int64_t unix_minus_monotonic_us;
    unsigned handled;
    double deadline_s;
};

static void report_birth(struct records *records, const struct birth_record *record)
{
    struct birth birth = {
        .unix_time_us = (int64_t)(record->time_ns / NS_PER_US) + records->unix_minus_monotonic_us,
        .id = record->id,
        .site = stacks_site(records->stacks, record->stack_id),
        .thread = thread_names_find(records->threads, record->thread_key).name,
    };

    if (birth.site != NO_SITE)
        records->options.on_birth(records->options.context, &birth);
}

static void count_construction(struct records *records, const struct construction_record *record)
{
    int site = stacks_site(records->stacks, record->stack_id);

    if (site != NO_SITE)
        constructions_count(records->constructions, site, &record->constructor);
}

static int handle_record(void *context, void *record, size_t size G_GNUC_UNUSED)
{
    struct records *records = context;
    enum record_kind kind = *(const uint32_t *)record;

    if (kind == RECORD_THREAD)
        thread_names_learn(records->threads, record);
    else if (kind == RECORD_BIRTH)
        report_birth(records, record);
    else if (kind == RECORD_RELEASE)
        stacks_note_release(records->stacks, record);
    else if (kind == RECORD_CONSTRUCTION)
        count_construction(records, record);
    return ++records->handled % RECORDS_PER_CLOCK_CHECK == 0 && now_s() > records->deadline_s ? -ETIME : 0;
}

struct records *records_new(const struct probes *probes, struct stacks *stacks, struct thread_names *threads,
                            struct constructions *constructions, const struct tracer_options *options,
                            GError **error)
{
    struct records *records = g_new(struct records, 1);

    *records = (struct records){
        .stacks = stacks, .threads = threads, .constructions = constructions, .options = *options};
    if (!probes_are_loaded(probes))
        return records;
    records->ring = ring_buffer__new(probes->ring_fd, handle_record, records, NULL);
    if (records->ring)
        return records;
    fail(error, "cannot map the ring buffer (%s). Free some memory and try again.", g_strerror(errno));
    g_free(records);
    return NULL;
}

void records_free(struct records *records)
{
    if (!records)
        return;
    ring_buffer__free(records->ring);
    g_free(records);
}

int records_fd(const struct records *records)
{
    return records->ring ? ring_buffer__epoll_fd(records->ring) : -1;
}

bool records_drain(struct records *records)
{
    records->unix_minus_monotonic_us = g_get_real_time() - g_get_monotonic_time();
    records->deadline_s = now_s() + DRAIN_LIMIT_S;
    return !records->ring || ring_buffer__consume(records->ring) >= 0;
}
