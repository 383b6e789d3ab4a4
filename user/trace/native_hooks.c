#include "trace/native_hooks.h"

#include "target/instructions.h"
#include "target/returns.h"

enum {
    VERSIONS_LIMIT = 4, /* of one symbol */
    LIBRARY_LIMIT = 2,
    Z_STREAM_BYTES = 112, /* an init of Inflater or Deflater allocates one first, and returns it */
};

enum placement {
    AT_ENTRY,
    AT_RETURNS,
    AT_NEW_STREAM, /* these two, or else at the returns */
    AT_SYSTEM_CALLS,
    AT_ENTRY_IF_PRESENT,
};

static const struct native_hook {
    enum handle_space space;
    uint16_t role;
    enum placement placement;
    const char *function, *older_name;
} hooks[] = {
    {SPACE_MEMORY, ROLE_RELEASES, AT_ENTRY, "Unsafe_FreeMemory0", "Unsafe_FreeMemory"},
    {SPACE_MEMORY, ROLE_RELEASES, AT_ENTRY, "Unsafe_ReallocateMemory0", "Unsafe_ReallocateMemory"},
    {SPACE_MEMORY, ROLE_REALLOCATES, AT_ENTRY, "Unsafe_ReallocateMemory0", "Unsafe_ReallocateMemory"},
    {SPACE_MEMORY, ROLE_ALLOCATES, AT_ENTRY, "Unsafe_AllocateMemory0", "Unsafe_AllocateMemory"},
    {SPACE_MEMORY, HANDLE_MEMORY, AT_RETURNS, "Unsafe_AllocateMemory0", "Unsafe_AllocateMemory"},
    {SPACE_MEMORY, HANDLE_MEMORY, AT_RETURNS, "Unsafe_ReallocateMemory0", "Unsafe_ReallocateMemory"},

    {SPACE_ZLIB, ROLE_RELEASES, AT_ENTRY, "Java_java_util_zip_Inflater_end", NULL},
    {SPACE_ZLIB, ROLE_RELEASES, AT_ENTRY, "Java_java_util_zip_Deflater_end", NULL},
    {SPACE_ZLIB, HANDLE_INFLATER, AT_NEW_STREAM, "Java_java_util_zip_Inflater_init", NULL},
    {SPACE_ZLIB, HANDLE_DEFLATER, AT_NEW_STREAM, "Java_java_util_zip_Deflater_init", NULL},

    {SPACE_DESCRIPTOR, ROLE_RELEASES, AT_ENTRY, "close", NULL},
    {SPACE_DESCRIPTOR, ROLE_RELEASES, AT_ENTRY_IF_PRESENT, "__close_nocancel",
     NULL}, /* for fclose and closedir */
    {SPACE_DESCRIPTOR, HANDLE_FILE, AT_SYSTEM_CALLS, "open64", NULL},
    {SPACE_DESCRIPTOR, HANDLE_FILE, AT_SYSTEM_CALLS, "openat64", NULL},
    {SPACE_DESCRIPTOR, HANDLE_SOCKET, AT_SYSTEM_CALLS, "socket", NULL},
    {SPACE_DESCRIPTOR, HANDLE_SOCKET, AT_SYSTEM_CALLS, "accept", NULL},
    {SPACE_DESCRIPTOR, HANDLE_SOCKET, AT_SYSTEM_CALLS, "accept4", NULL},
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
        g_array_append_vals(offsets, &(uint64_t){instructions_cheap_entry(library, function)}, 1);
    else if (check)
        g_array_append_val(offsets, check);
    else if (!(hook->placement == AT_SYSTEM_CALLS &&
               returns_find_syscall_checks(library, function, offsets)) &&
             !returns_find(library, function, offsets))
        return fail(error, "the code of %s in %s does not decode cleanly, so a probe in it would be unsafe",
                    hook->function, library_path(library));
    for (guint i = 0; i < offsets->len; i++)
        plan_add(plan,
                 (struct planned_probe){
                     "on_handle",
                     library,
                     g_array_index(offsets, uint64_t, i),
                     {.crew = (hook->role == ROLE_RELEASES ? releases_of : acquisitions_of)(hook->space),
                      .role = hook->role}});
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
        if (native_frames && (hook.placement == AT_NEW_STREAM || hook.placement == AT_SYSTEM_CALLS))
            hook.placement = AT_RETURNS;
        is_whole = hook.space != space || plan_hook(&hook, libraries, plan, error);
    }
    if (!is_whole)
        g_array_set_size(plan->probes, planned);
    return is_whole;
}
