/* Reads Java objects. What it returns is only true if no collection ran meanwhile: see heap_activity. */
#pragma once

#include "hotspot/jvm.h"
#include "runtime/runtime.h"

struct heap;

struct heap *heap_new(struct jvm *jvm);
void heap_free(struct heap *heap);

struct heap_activity heap_activity(const struct heap *heap);

bool heap_contains(const struct heap *heap, uint64_t address);

/* Memory is fetched in blocks and kept until this call, as neighbours in a list mostly lie close together. */
void heap_forget(struct heap *heap);

bool heap_read(struct heap *heap, uint64_t address, void *into, size_t size);

/* Each gives 0 for what is unreadable. */
uint64_t heap_mark(struct heap *heap, uint64_t object);
uint64_t heap_klass(struct heap *heap, uint64_t object);
uint64_t heap_field(struct heap *heap, uint64_t object, uint32_t offset);

uint64_t heap_integer(struct heap *heap, uint64_t object, uint32_t offset, size_t size);

/* The object that a C++ field of the JVM refers to, directly or through a handle. */
uint64_t heap_root(struct heap *heap, uint64_t field, bool is_handle);

enum {
    READING_LIMIT = 3
};

/* The addresses in the heap that a word of a stack or a register could mean. Returns their number. */
size_t heap_readings(struct heap *heap, uint64_t word, uint64_t readings[READING_LIMIT]);
