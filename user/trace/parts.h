/* The parts of one tracer. attach.c puts them together, and tracer.c drives them. */
#pragma once

#include "trace/audit.h"
#include "trace/budget/steward.h"
#include "trace/dump_watch.h"
#include "trace/finalizer_watch.h"
#include "trace/jvm_clock.h"
#include "trace/left_open.h"
#include "trace/queue_join.h"
#include "trace/records.h"
#include "trace/survey/surveyor.h"
#include "trace/sweeps.h"

struct tracer {
    struct ledger *ledger;
    struct runtime *runtime;
    struct namer *namer;
    struct probes *probes;
    struct jvm_clock *clock;
    struct tables *tables;
    struct stacks *stacks;
    struct thread_names *threads;
    struct constructions *constructions;
    struct handles *handles;
    struct left_open *left_open;
    struct gauges *gauges;
    struct sweeps *sweeps;
    struct records *records;
    struct queue_join *join;
    struct finalizer_watch *watch;
    struct steward *steward;
    struct surveyor *surveyor;

    double start_s, next_look_s, next_snapshot_s, last_snapshot_s, joined_s;
    double census_took_s, noted_look_s;
    uint64_t allocated_bytes, threads_allocated_bytes;
    uint64_t old_collections_seen;
    uint64_t unread_queues;
    struct {
        uint64_t length;
        double at_s; /* 0 unless it is newer than the last reading */
    } counted_queue;
    struct sampling sampling; /* without its counts */
    uint64_t data_bytes;      /* see struct shift_reading */
    struct dump_watch dumps;
    struct audit audit;
    bool ring_has_more, is_frugal, has_called_exec;
};
