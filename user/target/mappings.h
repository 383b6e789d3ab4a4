/* What a process has mapped, from /proc/PID/maps. */
#pragma once

#include "target/process.h"

struct mapping {
    uint64_t start, end;
    uint64_t file_offset, inode;
    char *path; /* without " (deleted)" */
};

/* The first few executable mappings of files whose name matches this glob, as `struct mapping`; perhaps none.
 */
GArray *mappings_find_code(const struct process *process, const char *file_name, GError **error);

/* The same for the one that holds an address; NULL if the map is unreadable. */
GArray *mappings_find_code_at(const struct process *process, uint64_t address);

/* The size of its private, writable memory that is no file, outside this range. Whatever its allocator is,
 * that takes its memory from there. 0 if the map is unreadable. */
uint64_t mappings_data_bytes(const struct process *process, uint64_t skipped_low, uint64_t skipped_high);

struct region {
    uint64_t start, end;
    uint64_t resident_bytes, own_bytes; /* the second is its share of pages that are mapped more than once */
    bool is_file, is_java_heap;         /* ZGC keeps its heap in a file */
};

/* In ascending order. The kernel counts the pages anew, which takes 20 ms for each gigabyte. */
void mappings_each_region(const struct process *process,
                          void (*take)(void *context, const struct region *region), void *context);

/* Tells the file that is mapped exactly there from most others, without naming it. 0 if none is. */
guint mapping_mark(const struct process *process, uint64_t start, uint64_t bytes);

/* Where the last mapping that begins in this range ends; `low` if there is none. */
uint64_t mappings_end_in(const struct process *process, uint64_t low, uint64_t high);

/* Opens the mapped file itself for reading, whatever its path leads to by now. -1 unless it is a regular
 * file. */
int mapping_open(const struct process *process, const struct mapping *mapping, GError **error);

/* The same for a path, which cannot lead outside the process's root. */
int process_open_file(const struct process *process, const char *path, GError **error);
