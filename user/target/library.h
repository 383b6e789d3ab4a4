/* A shared library as a process has it mapped: the same file even if it was since replaced on disk, or lies
 * in another mount namespace. */
#pragma once

#include "target/mappings.h"

struct library;

/* Whether the process maps a file of this name, such as "libjvm.so". */
bool library_is_mapped(const struct process *process, const char *file_name);

struct library *library_open(const struct process *process, const char *file_name, GError **error);
struct library *library_open_mapping(const struct process *process, const struct mapping *mapping,
                                     GError **error);
void library_free(struct library *library);

/* The path as the process knows it, for messages. */
const char *library_path(const struct library *library);

/* A path by which the kernel reaches the open file, for uprobes. */
const char *library_probe_path(const struct library *library);

/* False if it is stripped down to its exported symbols. */
bool library_has_symtab(const struct library *library);

/* Whether it was built with USDT probes. */
bool library_has_usdt(const struct library *library);

/* Where the symbol of exactly this (mangled) name is in the process; 0 if there is none. */
uint64_t library_address(const struct library *library, const char *symbol);

struct function {
    const char *symbol; /* lives as long as the library */
    uint64_t file_offset;
    uint64_t address, bytes; /* in the process */
};

/* The functions whose mangled name starts with `prefix`, each address once, and without the pieces that the
 * compiler split off (.cold, .part). Fills at most `capacity` and returns how many exist. */
size_t library_functions(const struct library *library, const char *prefix, struct function *found,
                         size_t capacity);

/* The mangled name of the function that holds this address of the process, to be freed; or NULL. */
char *library_function_at(const struct library *library, uint64_t address);
