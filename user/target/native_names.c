#include "target/native_names.h"

#include <libiberty/demangle.h>

#include "base/hash.h"
#include "target/library.h"

enum {
    OPEN_LIBRARY_LIMIT = 16,
    DEMANGLED_LENGTH_LIMIT = 512, /* the demangler's stack use grows with its input */
};

struct native_names {
    const struct process *process;
    struct names *names;
    GHashTable *libraries; /* path and address of a mapping -> struct library, or NULL if it is unreadable */
};

struct native_names *native_names_new(const struct process *process, struct names *names)
{
    struct native_names *natives = g_new(struct native_names, 1);

    *natives = (struct native_names){
        process, names, g_hash_table_new_full(hash_text, g_str_equal, g_free, (GDestroyNotify)library_free)};
    return natives;
}

void native_names_free(struct native_names *natives)
{
    if (!natives)
        return;
    g_hash_table_unref(natives->libraries);
    g_free(natives);
}

static struct library *library_of(struct native_names *natives, const struct mapping *mapping)
{
    g_autofree char *key = g_strdup_printf("%" G_GINT64_MODIFIER "x %s", mapping->start, mapping->path);
    gpointer library;

    if (g_hash_table_lookup_extended(natives->libraries, key, NULL, &library))
        return library;
    if (g_hash_table_size(natives->libraries) >= OPEN_LIBRARY_LIMIT)
        g_hash_table_remove_all(natives->libraries);
    library = library_open_mapping(natives->process, mapping, NULL);
    g_hash_table_insert(natives->libraries, g_steal_pointer(&key), library);
    return library;
}

static char *function_name(struct native_names *natives, const struct mapping *mapping, uint64_t address)
{
    const struct library *library = library_of(natives, mapping);
    struct function function;
    const char *symbol = library && library_function_at(library, address, &function) ? function.symbol : NULL;
    g_autofree char *plain = NULL;

    if (!symbol)
        return g_strdup_printf("0x%" G_GINT64_MODIFIER "x", address - mapping->start + mapping->file_offset);
    if (strlen(symbol) <= DEMANGLED_LENGTH_LIMIT)
        plain = cplus_demangle_v3(symbol, DMGL_NO_OPTS);
    return g_utf8_make_valid(plain ?: symbol, -1);
}

const struct frame *native_names_frame(struct native_names *natives, uint64_t address)
{
    g_autoptr(GArray) mappings = mappings_find_code_at(natives->process, address);
    const struct mapping *mapping = mappings && mappings->len ? (struct mapping *)mappings->data : NULL;
    g_autofree char *file = mapping ? g_filename_display_basename(mapping->path) : NULL;
    g_autofree char *function = mapping ? function_name(natives, mapping, address) : NULL;

    return mapping
               ? names_frame(natives->names, (struct frame){file, function, NULL, LINE_UNKNOWN, FRAME_NATIVE})
               : NULL;
}
