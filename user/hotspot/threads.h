/* Finds a Java thread, and copies and walks its stack from outside. */
#pragma once

#include "hotspot/heap.h"
#include "hotspot/symboliser.h"
#include "target/thread_sample.h"

/* Each JavaThread as a uint64_t, oldest first. */
GArray *thread_list(const struct jvm *jvm);

/* By those that are alive, in the buffers that they have filled. */
uint64_t threads_allocated_bytes(const struct jvm *jvm);

/* Of a java.lang.Thread, to be freed, or NULL. A long one is cut. */
char *thread_name(const struct jvm *jvm, struct heap *heap, uint64_t object);

struct thread_label {
    const char *pattern, *group; /* see names_pattern(); the group may be NULL */
};

/* Of a JavaThread. False if a collection was in the way. */
bool thread_label(const struct jvm *jvm, struct heap *heap, uint64_t thread, struct names *names,
                  struct thread_label *label);

/* The JavaThread whose java.lang.Thread is of this class, or 0. */
uint64_t thread_find(struct jvm *jvm, struct heap *heap, const char *class);

uint64_t thread_find_named(struct jvm *jvm, struct heap *heap, const char *name);
bool thread_has_name(const struct jvm *jvm, struct heap *heap, uint64_t thread, const char *name);

/* In the JVM's own pid namespace. */
pid_t thread_id(const struct jvm *jvm, uint64_t thread);

struct thread_stack {
    struct thread_sample sample; /* with no registers if the thread is waiting */
    bool is_running;             /* in Java code */
    uint64_t base;
    struct raw_frame frames[RAW_FRAME_LIMIT];
    struct raw_stack raw;
};

/* The stack is empty and broken if the thread kept moving under us. */
void thread_stack_take(struct jvm *jvm, uint64_t thread, struct thread_stack *stack);
