/* A shared library as a process has it mapped: the same file even if it was since replaced on disk, or lies
 * in another mount namespace. */
#pragma once

#include "target/mappings.h"

#define LIBRARY_BYTES_LIMIT (INT64_C(2) << 30) /* a libjvm with its debug information nears 1 GB */

struct library;

/* Whether the process maps a file of this name, such as "libjvm.so". */
bool library_is_mapped(const struct process *process, const char *file_name);

struct library *library_open(const struct process *process, const char *file_name, GError **error);
struct library *library_open_mapping(const struct process *process, const struct mapping *mapping,
                                     GError **error);
/* A file that the process may yet load, by its path there. Its addresses are those in the file. */
struct library *library_open_unloaded(const struct process *process, const char *path, GError **error);
/* Takes over the descriptor; gives NULL for -1. */
struct library *library_read(int fd, const char *path, GError **error);
void library_free(struct library *library);

/* The path as the process knows it, for messages. */
const char *library_path(const struct library *library);

/* A path by which the kernel reaches the open file, for uprobes. */
const char *library_probe_path(const struct library *library);

/* False if it is stripped down to its exported symbols. */
bool library_has_symtab(const struct library *library);

/* What ties a stripped library to the file with its symbols. Each text is empty if it has none. */
struct library_marks {
    char build_id[129]; /* in hexadecimal */
    char link[256];
    uint32_t link_crc;
};

const struct library_marks *library_marks(const struct library *library);
uint32_t library_crc(const struct library *library);
uint32_t library_code_crc(const struct library *library);

/* For a library with no symbol table. Takes over the other, which the caller has matched to it. */
void library_adopt_symbols(struct library *library, struct library *symbols);

/* Whether it was built with USDT probes. */
bool library_has_usdt(const struct library *library);

/* Where the symbol of exactly this (mangled) name is in the process; 0 if there is none. */
uint64_t library_address(const struct library *library, const char *symbol);

struct function {
    const char *symbol; /* lives as long as the library */
    uint64_t file_offset;
    uint64_t address, bytes; /* in the process */
    bool is_clone;           /* a copy by the compiler, which may take other arguments than its name says */
};

/* The functions of this C name, or whose mangled name starts so: each address once, and without the pieces
 * that the compiler split off (.cold, .part). Returns their number, or more than `capacity` if they do not
 * fit. */
size_t library_functions(const struct library *library, const char *name, struct function *found,
                         size_t capacity);

/* The function, or piece of one, that holds this address of the process. */
bool library_function_at(const struct library *library, uint64_t address, struct function *found);

/* From the file, which holds nobody's breakpoints. */
bool library_read_code(const struct library *library, const struct function *function, uint8_t *into);
