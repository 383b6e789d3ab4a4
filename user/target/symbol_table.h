/* Look-up by name in one .symtab or .dynsym, which stays on disk. */
#pragma once

#include <libelf.h>

#include "base/error.h"

struct symbol_table;

/* NULL if the section is malformed or too large. `fd` is the file behind `elf`, and must outlive the table.
 */
struct symbol_table *symbol_table_new(int fd, Elf *elf, Elf_Scn *section);
void symbol_table_free(struct symbol_table *table);

enum symbol_match {
    SYMBOL_EXACT,
    SYMBOL_PREFIX
};

/* Start with `{.text = ..., .match = ...}`. */
struct symbol_search {
    const char *text;
    enum symbol_match match;
    size_t next_index;

    Elf64_Sym symbol;
    char name[4096]; /* symbols with longer names are not found */
};

/* Fills in the next function or variable that matches and that the file defines. A NULL table is empty. */
bool symbol_table_next(const struct symbol_table *table, struct symbol_search *search);

/* Fills in the function that holds this link-time address. Reads the whole table. */
bool symbol_table_function_at(const struct symbol_table *table, uint64_t link_address,
                              struct symbol_search *found);
