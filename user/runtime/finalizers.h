/* What a runtime tells of finalization. */
#pragma once

#include "runtime/symboliser.h"
#include "target/thread_sample.h"

struct finalizer {
    uint64_t address; /* of the object from which the list goes on */
    uint64_t referent;
    uint64_t queued_klass; /* the referent's class once a collection has found it unreachable, else 0 */
    bool is_open;          /* it is queued, and the resource that it owns was never closed */
};

enum list_walk {
    LIST_ENDED,
    LIST_GOES_ON,
    LIST_LOST, /* the place to go on from has left the list */
    LIST_TORN,
};

enum finalizer_role {
    FINALIZER_MAIN,
    FINALIZER_SECONDARY, /* of a System.runFinalization() in progress */
};

/* The stack is empty and broken if the thread kept moving under us. */
struct thread_stack {
    struct thread_sample sample; /* with no registers if the thread is waiting */
    bool is_running;             /* in Java code */
    uint64_t base;
    struct raw_frame frames[RAW_FRAME_LIMIT];
    struct raw_stack raw;
};

struct finalizer_look {
    struct thread_stack stack;
    uint64_t object; /* in finalize(), or 0 */
    uint64_t token;  /* an object that stays the same for as long as that call lasts */
};
