#include "trace/native_hooks.h"

#include "target/returns.h"

enum {
    VERSIONS_LIMIT = 4, /* of one symbol */
    LIBRARY_LIMIT = 2,
    Z_STREAM_BYTES = 112, /* an init of Inflater or Deflater allocates one first, and returns it */
};

enum placement {
    AT_ENTRY,
    AT_RETURNS,
    AT_NEW_STREAM, /* or else at the returns */
    AT_ENTRY_IF_PRESENT,
};

#define RELEASES(space) "on_handle_released", space, space
#define RETURNS(space, kind) "on_handle_returned", kind, space

/* Releases come first, so that nothing is acquired whose release could go unseen. */
static const struct native_hook {
    const char *program;
    uint64_t cookie;
    enum handle_space space;
    enum placement placement;
    const char *function, *older_name;
} hooks[] = {
    {RELEASES(SPACE_MEMORY), AT_ENTRY, "Unsafe_FreeMemory0", "Unsafe_FreeMemory"},
    {RELEASES(SPACE_MEMORY), AT_ENTRY, "Unsafe_ReallocateMemory0", "Unsafe_ReallocateMemory"},
    {RETURNS(SPACE_MEMORY, HANDLE_MEMORY), AT_RETURNS, "Unsafe_AllocateMemory0", "Unsafe_AllocateMemory"},
    {RETURNS(SPACE_MEMORY, HANDLE_MEMORY), AT_RETURNS, "Unsafe_ReallocateMemory0", "Unsafe_ReallocateMemory"},
    {"on_allocator_entry", REALLOCATES, SPACE_MEMORY, AT_ENTRY, "Unsafe_ReallocateMemory0",
     "Unsafe_ReallocateMemory"},
    {"on_allocator_entry", ALLOCATES, SPACE_MEMORY, AT_ENTRY, "Unsafe_AllocateMemory0",
     "Unsafe_AllocateMemory"},

    {RELEASES(SPACE_ZLIB), AT_ENTRY, "Java_java_util_zip_Inflater_end", NULL},
    {RELEASES(SPACE_ZLIB), AT_ENTRY, "Java_java_util_zip_Deflater_end", NULL},
    {RETURNS(SPACE_ZLIB, HANDLE_INFLATER), AT_NEW_STREAM, "Java_java_util_zip_Inflater_init", NULL},
    {RETURNS(SPACE_ZLIB, HANDLE_DEFLATER), AT_NEW_STREAM, "Java_java_util_zip_Deflater_init", NULL},

    {RELEASES(SPACE_DESCRIPTOR), AT_ENTRY, "close", NULL},
    {RELEASES(SPACE_DESCRIPTOR), AT_ENTRY_IF_PRESENT, "__close_nocancel", NULL}, /* for fclose and closedir */
    {RETURNS(SPACE_DESCRIPTOR, HANDLE_FILE), AT_RETURNS, "open64", NULL},
    {RETURNS(SPACE_DESCRIPTOR, HANDLE_FILE), AT_RETURNS, "openat64", NULL},
    {RETURNS(SPACE_DESCRIPTOR, HANDLE_SOCKET), AT_RETURNS, "socket", NULL},
    {RETURNS(SPACE_DESCRIPTOR, HANDLE_SOCKET), AT_RETURNS, "accept", NULL},
    {RETURNS(SPACE_DESCRIPTOR, HANDLE_SOCKET), AT_RETURNS, "accept4", NULL},
};

static struct library *keep(struct plan *plan, struct library *library)
{
    if (library)
        g_ptr_array_add(plan->libraries, library);
    return library;
}

/* The kernel places a probe whenever its file is mapped. libzip lies in the folder above libjvm's. */
static struct library *open_libzip(const struct jvm *jvm, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(library_path(jvm->libjvm));
    g_autofree char *path = g_build_filename(folder, "..", "libzip.so", NULL);

    if (library_is_mapped(jvm->process, "libzip.so"))
        return library_open(jvm->process, "libzip.so", error);
    return library_open_unloaded(jvm->process, path, error);
}

static bool open_libraries(const struct jvm *jvm, enum handle_space space, struct plan *plan,
                           const struct library *libraries[LIBRARY_LIMIT], GError **error)
{
    if (space != SPACE_DESCRIPTOR) {
        libraries[0] = space == SPACE_MEMORY ? jvm->libjvm : keep(plan, open_libzip(jvm, error));
        return libraries[0];
    }
    libraries[0] = keep(plan, library_open(jvm->process, "libc.so.6", NULL)
                                  ?: library_open(jvm->process, "libc-2.*.so", NULL));
    /* Before glibc 2.34, libpthread has its own versions of most of these functions. */
    libraries[1] = keep(plan, library_open(jvm->process, "libpthread-2.*.so", NULL));
    return libraries[0] || fail(error, "its C library is not glibc");
}

static bool plan_function(const struct native_hook *hook, const struct library *library,
                          const struct function *function, struct plan *plan, GError **error)
{
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));

    uint64_t check =
        hook->placement == AT_NEW_STREAM ? returns_find_calloc_check(library, function, Z_STREAM_BYTES) : 0;

    if (hook->placement == AT_ENTRY || hook->placement == AT_ENTRY_IF_PRESENT)
        g_array_append_val(offsets, function->file_offset);
    else if (check)
        g_array_append_val(offsets, check);
    else if (!returns_find(library, function, offsets))
        return fail(error, "the code of %s in %s does not decode cleanly, so a probe in it would be unsafe",
                    hook->function, library_path(library));
    for (guint i = 0; i < offsets->len; i++)
        plan_add(plan, (struct planned_probe){hook->program, library, g_array_index(offsets, uint64_t, i),
                                              hook->cookie});
    return true;
}

static bool plan_hook(const struct native_hook *hook, const struct library *libraries[LIBRARY_LIMIT],
                      struct plan *plan, GError **error)
{
    bool is_found = hook->placement == AT_ENTRY_IF_PRESENT;

    for (int i = 0; i < LIBRARY_LIMIT && libraries[i]; i++) {
        struct function found[VERSIONS_LIMIT];
        size_t count = library_functions(libraries[i], hook->function, found, VERSIONS_LIMIT);

        if (!count && hook->older_name)
            count = library_functions(libraries[i], hook->older_name, found, VERSIONS_LIMIT);
        is_found |= count > 0;
        for (size_t j = 0; j < MIN(count, VERSIONS_LIMIT); j++) {
            if (!plan_function(hook, libraries[i], &found[j], plan, error))
                return false;
        }
    }
    return is_found || fail(error, "%s has no function %s", library_path(libraries[0]), hook->function);
}

bool native_hooks_plan(const struct jvm *jvm, enum handle_space space, bool native_frames, struct plan *plan,
                       GError **error)
{
    const struct library *libraries[LIBRARY_LIMIT] = {0};
    guint planned = plan->probes->len;
    bool is_whole = open_libraries(jvm, space, plan, libraries, error);

    for (size_t i = 0; i < G_N_ELEMENTS(hooks) && is_whole; i++) {
        struct native_hook hook = hooks[i];

        /* Native frames can be walked only from a function's entry or return. */
        if (native_frames && hook.placement == AT_NEW_STREAM)
            hook.placement = AT_RETURNS;
        is_whole = hook.space != space || plan_hook(&hook, libraries, plan, error);
    }
    if (!is_whole)
        g_array_set_size(plan->probes, planned);
    return is_whole;
}
