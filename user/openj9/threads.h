/* Java threads, and their stacks as seen from outside. A thread is the address of its J9VMThread. */
#pragma once

#include "openj9/heap.h"

#include "bpf/openj9/jvm/cursor.h"

enum {
    THREAD_FINALIZES = 0x800,
    THREAD_HAS_VM_ACCESS = 0x20,
};

/* Each as a uint64_t, oldest first. */
GArray *j9_list_threads(const struct j9 *jvm);

/* In the JVM's own pid namespace. */
pid_t j9_thread_id(const struct j9 *jvm, uint64_t thread);

/* Of a java.lang.Thread, to be freed, or NULL. */
char *j9_thread_name(const struct j9 *heap, uint64_t object);
char *j9_thread_group(const struct j9 *heap, uint64_t object);

/* Its own, even while a virtual thread is mounted. */
uint64_t j9_carrier_object(const struct j9 *jvm, uint64_t thread);

/* By those that are alive. */
uint64_t j9_allocated_bytes(const struct j9 *jvm);

/* Appends a struct memory_range for the C stack and the Java stack of each. */
void j9_list_stacks(const struct j9 *jvm, GArray *ranges);

/* Otherwise its own record of its top frame is true. */
bool j9_thread_runs_java(const struct j9 *jvm, uint64_t thread);
