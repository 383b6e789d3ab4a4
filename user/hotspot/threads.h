/* Finds a Java thread, and copies and walks its stack from outside. */
#pragma once

#include "hotspot/heap.h"

/* Each JavaThread as a uint64_t, oldest first. */
GArray *thread_list(const struct jvm *jvm);

/* By those that are alive, in the buffers that they have filled. */
uint64_t threads_allocated_bytes(const struct jvm *jvm);

/* Of a java.lang.Thread, to be freed, or NULL. A long one is cut. */
char *thread_name(const struct jvm *jvm, struct heap *heap, uint64_t object);

/* Of a JavaThread and its group, likewise. */
void thread_read_names(const struct jvm *jvm, struct heap *heap, uint64_t thread, char **name, char **group);

/* Appends a struct memory_range for each. */
void threads_list_stacks(const struct jvm *jvm, GArray *ranges);

struct heartbeat threads_find_heartbeat(struct jvm *jvm);

/* The JavaThread whose java.lang.Thread is of this class, or 0. */
uint64_t thread_find(struct jvm *jvm, struct heap *heap, const char *class);

uint64_t thread_find_named(struct jvm *jvm, struct heap *heap, const char *name);
bool thread_has_name(const struct jvm *jvm, struct heap *heap, uint64_t thread, const char *name);

/* In the JVM's own pid namespace. */
pid_t thread_id(const struct jvm *jvm, uint64_t thread);

void thread_stack_take(struct jvm *jvm, uint64_t thread, struct thread_stack *stack);
