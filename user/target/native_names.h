/* Names the native code at an address of a process. */
#pragma once

#include "base/names.h"
#include "target/process.h"

struct native_names;

struct native_names *native_names_new(const struct process *process, struct names *names);
void native_names_free(struct native_names *natives);

/* NULL if no file is mapped there as code. */
const struct frame *native_names_frame(struct native_names *natives, uint64_t address);
