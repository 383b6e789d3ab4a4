/* What a process has open, from /proc/PID/fd. */
#pragma once

#include "target/process.h"

/* 0 if it cannot be read. */
uint64_t descriptors_count(const struct process *process);

/* Tells what is open under this number from most other things, without naming it. 0 if nothing is. */
guint descriptor_mark(const struct process *process, int number);

/* Gives each kind's word, such as "socket", with how many are of it: an estimate if there are very many. */
void descriptors_sort(const struct process *process,
                      void (*take)(void *context, const char *kind, uint64_t count), void *context);
