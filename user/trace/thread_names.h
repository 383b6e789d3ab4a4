/* The names behind the thread keys of entries and births. */
#pragma once

#include "trace/probes.h"

struct thread_names;

struct thread_names *thread_names_new(struct probes *probes);
void thread_names_free(struct thread_names *names);

void thread_names_learn(struct thread_names *names, const struct thread_record *record);

/* Each is NULL if unknown, and valid until more are learnt. */
struct thread_name {
    const char *name, *group;
};

struct thread_name thread_names_find(const struct thread_names *names, uint32_t key);

/* For interned names that no probe has read. */
uint32_t thread_names_key(struct thread_names *names, struct thread_name name);
