#include "trace/native_hooks.h"

#include "target/instructions.h"
#include "target/returns.h"

enum {
    VERSIONS_LIMIT = 4, /* of one symbol */
    LIBRARY_LIMIT = 2,
    Z_STREAM_BYTES = 112, /* an init of Inflater or Deflater allocates one first, and returns it */
};

/* clang-format off */
#define OPEN(kind, ...) {SPACE_DESCRIPTOR, ROLE_ACQUIRES, PLACE_RESULT, kind, AT_SYSTEM_CALLS, .function = __VA_ARGS__}
#define OPEN_AS(role, place, kind, name) {SPACE_DESCRIPTOR, role, place, kind, AT_SYSTEM_CALLS, .function = (name), .is_optional = true}

static const struct native_hook HOOKS[] = {
    RELEASE(SPACE_ZLIB, PLACE_THIRD, "Java_java_util_zip_Inflater_end"),
    RELEASE(SPACE_ZLIB, PLACE_THIRD, "Java_java_util_zip_Deflater_end"),
    {SPACE_ZLIB, ROLE_ACQUIRES, PLACE_RESULT, HANDLE_INFLATER, AT_NEW_STREAM, .function = "Java_java_util_zip_Inflater_init"},
    {SPACE_ZLIB, ROLE_ACQUIRES, PLACE_RESULT, HANDLE_DEFLATER, AT_NEW_STREAM, .function = "Java_java_util_zip_Deflater_init"},

    RELEASE(SPACE_DESCRIPTOR, PLACE_FIRST, "close"),
    RELEASE(SPACE_DESCRIPTOR, PLACE_FIRST, "__close_nocancel", .is_optional = true), /* for fclose and closedir */
    OPEN(HANDLE_FILE, "open64", .other_name = "open"),
    OPEN(HANDLE_FILE, "openat64", .other_name = "openat"),
    OPEN(HANDLE_FILE, "__open_nocancel", .is_optional = true), /* for opendir */
    OPEN(HANDLE_FILE, "creat64", .is_optional = true),
    OPEN(HANDLE_FILE, "memfd_create", .is_optional = true),
    OPEN(HANDLE_SOCKET, "socket"),
    OPEN(HANDLE_SOCKET, "accept"),
    OPEN(HANDLE_SOCKET, "accept4"),
    OPEN_AS(ROLE_ACQUIRES_PAIR, PLACE_FOURTH_OF_SYSTEM_CALL, HANDLE_SOCKET, "socketpair"),
    OPEN_AS(ROLE_ACQUIRES_PAIR, PLACE_FIRST, HANDLE_PIPE, "pipe"),
    OPEN_AS(ROLE_ACQUIRES_PAIR, PLACE_FIRST, HANDLE_PIPE, "pipe2"),
    OPEN(HANDLE_SELECTOR, "epoll_create", .is_optional = true),
    OPEN(HANDLE_SELECTOR, "epoll_create1", .is_optional = true),
    OPEN(HANDLE_EVENT, "eventfd", .is_optional = true),
    OPEN(HANDLE_EVENT, "timerfd_create", .is_optional = true),
    OPEN(HANDLE_EVENT, "inotify_init", .is_optional = true),
    OPEN(HANDLE_EVENT, "inotify_init1", .is_optional = true),
    OPEN_AS(ROLE_REPLACES, PLACE_RESULT, HANDLE_EVENT, "signalfd"),
    OPEN(HANDLE_DUPLICATE, "dup", .is_optional = true),
    OPEN_AS(ROLE_REPLACES, PLACE_RESULT, HANDLE_DUPLICATE, "dup3"), /* dup2 is how the JDK begins to close a socket */
    {SPACE_DESCRIPTOR, ROLE_CONTROLS, PLACE_RESULT, HANDLE_DUPLICATE, AT_SYSTEM_CALLS_OF_CALLEES, true, .function = "fcntl"},
    OPEN_AS(ROLE_RECEIVES, PLACE_SECOND, HANDLE_DUPLICATE, "recvmsg"),

    RELEASE(SPACE_MALLOC, PLACE_FIRST, "free"),
    RELEASE(SPACE_MALLOC, PLACE_FIRST, "realloc"),
    ASK(SPACE_MALLOC, ROLE_ASKS, PLACE_FIRST, "malloc"),
    GRANT(SPACE_MALLOC, HANDLE_MALLOC, AT_RETURNS, "malloc"),
    ASK(SPACE_MALLOC, ROLE_ASKS, PLACE_SECOND, "realloc"),
    GRANT(SPACE_MALLOC, HANDLE_MALLOC, AT_RETURNS, "realloc", .is_optional = true),
    ASK(SPACE_MALLOC, ROLE_ASKS_PRODUCT, PLACE_SECOND, "calloc"),
    GRANT(SPACE_MALLOC, HANDLE_MALLOC, AT_RETURNS_OR_CLEARING, "calloc", .is_optional = true),
    ASK(SPACE_MALLOC, ROLE_ASKS_INTO, PLACE_THIRD, "posix_memalign"),
    GRANT(SPACE_MALLOC, HANDLE_MALLOC, AT_RETURNS, "posix_memalign", .is_optional = true),

    RELEASE(SPACE_MAPPING, PLACE_FIRST, "munmap"),
    {SPACE_MAPPING, ROLE_ACQUIRES, PLACE_RESULT, HANDLE_MAPPING, AT_SYSTEM_CALLS, .function = "mmap64", "mmap",
     .needs_arguments = true},

    /* Its last argument is the runtime's own thread. */
    {SPACE_THREAD, ROLE_ACQUIRES, PLACE_FOURTH, HANDLE_THREAD, AT_ENTRY, .function = "pthread_create"},
    {0},
};
/* clang-format on */

struct libraries {
    const struct library *all[LIBRARY_LIMIT];
    bool is_musl;
};

static struct library *keep(struct plan *plan, struct library *library)
{
    if (library)
        g_ptr_array_add(plan->libraries, library);
    return library;
}

/* The kernel places a probe whenever its file is mapped. libzip lies in the folder above libjvm's. */
static struct library *open_libzip(const struct native_target *target, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(library_path(target->libjvm));
    g_autofree char *path = g_build_filename(folder, "..", "libzip.so", NULL);

    if (library_is_mapped(target->process, "libzip.so"))
        return library_open(target->process, "libzip.so", error);
    return library_open_unloaded(target->process, path, error);
}

static bool has_space(const struct native_hook *hook, enum handle_space space)
{
    while (hook && hook->function && hook->space != space)
        hook++;
    return hook && hook->function;
}

static bool open_libraries(const struct native_target *target, enum handle_space space, struct plan *plan,
                           struct libraries *libraries, GError **error)
{
    static const char *const ALLOCATORS[] = {"libjemalloc*", "libtcmalloc*", "libmimalloc*"};
    const struct library **all = libraries->all;

    if (space == SPACE_ZLIB || has_space(target->hooks, space)) {
        all[0] = space == SPACE_ZLIB     ? keep(plan, open_libzip(target, error))
                 : space == SPACE_MEMORY ? target->libunsafe
                                         : target->libjvm;
        return all[0] || (space != SPACE_ZLIB && fail(error, "it has not loaded the library of Unsafe"));
    }
    if (!has_space(HOOKS, space))
        return fail(error, "libjvm.so has no symbols");
    /* Alpine's has its loader's name. */
    all[0] = keep(plan, library_open(target->process, "ld-musl-*.so.1", NULL)
                            ?: library_open(target->process, "libc.so", NULL));
    libraries->is_musl = all[0];
    for (guint i = 0; space == SPACE_MALLOC && i < G_N_ELEMENTS(ALLOCATORS); i++) {
        if (libraries->is_musl || library_is_mapped(target->process, ALLOCATORS[i]))
            return fail(error, "it has another allocator than glibc's");
    }
    if (libraries->is_musl)
        return true;
    all[0] = keep(plan, library_open(target->process, "libc.so.6", NULL)
                            ?: library_open(target->process, "libc-2.*.so", NULL));
    /* Before glibc 2.34, libpthread has its own versions of most of these functions. */
    all[1] = keep(plan, library_open(target->process, "libpthread-2.*.so", NULL));
    return all[0] || fail(error, "its C library is neither glibc nor musl");
}

static void plan_offsets(union cookie cookie, const struct library *library, const GArray *offsets,
                         struct plan *plan)
{
    for (guint i = 0; i < offsets->len; i++)
        plan_add(plan,
                 (struct planned_probe){"on_handle", library, g_array_index(offsets, uint64_t, i), cookie});
}

/* At a system call they are still in their registers. */
static bool reads_arguments(const struct native_hook *hook)
{
    return hook->role == ROLE_ACQUIRES_PAIR || hook->role == ROLE_CONTROLS || hook->role == ROLE_RECEIVES ||
           hook->needs_arguments;
}

/* Returns the placement that it found, or AT_ENTRY if there is none. */
static enum hook_place find_results(const struct native_hook *hook, const struct library *library,
                                    const struct function *function, GArray *offsets, GArray *clearings)
{
    uint64_t check;

    switch (hook->placement) {
    case AT_HANDOVERS:
        return returns_find_handovers(library, function, offsets) ? AT_HANDOVERS : AT_ENTRY;
    case AT_SYSTEM_CALLS_OF_CALLEES:
        if (returns_find_syscall_checks_of_callees(library, function, offsets))
            return AT_SYSTEM_CALLS;
        break;
    case AT_SYSTEM_CALLS:
        if (returns_find_syscall_checks(library, function, offsets))
            return AT_SYSTEM_CALLS;
        break;
    case AT_NEW_STREAM:
        check = returns_find_calloc_check(library, function, Z_STREAM_BYTES);
        if (!check)
            break;
        g_array_append_val(offsets, check);
        return AT_NEW_STREAM;
    case AT_RETURNS_OR_CLEARING:
        if (returns_find_with_tail_calls(library, function, offsets, clearings))
            return AT_RETURNS;
        break;
    default:
        break;
    }
    return returns_find(library, function, offsets) ? AT_RETURNS : AT_ENTRY;
}

static void plan_entry(union cookie cookie, const struct library *library, const struct function *function,
                       struct plan *plan)
{
    plan_add(plan, (struct planned_probe){"on_handle", library, instructions_cheap_entry(library, function),
                                          cookie});
}

static bool plan_function(const struct native_hook *hook, const struct library *library,
                          const struct function *function, struct plan *plan, GError **error)
{
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) clearings = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    union cookie cookie = {.crew = (hook->role == ROLE_RELEASES ? releases_of : acquisitions_of)(hook->space),
                           .role = hook->role,
                           .kind = hook->kind,
                           .place = hook->place};
    enum hook_place found;

    if (function->is_clone)
        return hook->is_optional || fail(error, "the compiler may have changed the arguments of %s in %s",
                                         hook->function, library_path(library));
    if (hook->placement == AT_ENTRY) {
        plan_entry(cookie, library, function, plan);
        return true;
    }
    found = find_results(hook, library, function, offsets, clearings);
    if (found == AT_ENTRY)
        return hook->is_optional ||
               fail(error, "the code of %s in %s does not decode cleanly, so a probe in it would be unsafe",
                    hook->function, library_path(library));
    cookie.is_handover = found == AT_HANDOVERS;
    cookie.was_entered = found != AT_SYSTEM_CALLS && reads_arguments(hook);
    if (cookie.was_entered)
        plan_entry((union cookie){.crew = cookie.crew, .role = ROLE_ENTERS}, library, function, plan);
    plan_offsets(cookie, library, offsets, plan);
    cookie.place = PLACE_FIRST;
    plan_offsets(cookie, library, clearings, plan);
    return true;
}

static bool plan_hook(const struct native_hook *hook, const struct library *const libraries[LIBRARY_LIMIT],
                      struct plan *plan, GError **error)
{
    bool is_found = hook->is_optional;

    for (int i = 0; i < LIBRARY_LIMIT && libraries[i]; i++) {
        struct function found[VERSIONS_LIMIT];
        size_t count = library_functions(libraries[i], hook->function, found, VERSIONS_LIMIT);

        if (!count && hook->other_name)
            count = library_functions(libraries[i], hook->other_name, found, VERSIONS_LIMIT);
        if (hook->unless && library_functions(libraries[i], hook->unless, &(struct function){0}, 1))
            return true;
        is_found |= count > 0;
        for (size_t j = 0; j < MIN(count, VERSIONS_LIMIT); j++) {
            if (!plan_function(hook, libraries[i], &found[j], plan, error))
                return false;
        }
    }
    return is_found || fail(error, "%s has no function %s", library_path(libraries[0]), hook->function);
}

/* Native frames can be walked only from a function's entry or return. musl's recvmsg fills in the caller's
 * header last of all. */
static enum hook_place placement_of(const struct native_hook *hook, bool is_musl, bool native_frames)
{
    bool is_in_wrapper = hook->placement == AT_SYSTEM_CALLS || hook->placement == AT_SYSTEM_CALLS_OF_CALLEES;

    if (is_in_wrapper && is_musl)
        return hook->role == ROLE_RECEIVES ? AT_RETURNS : AT_HANDOVERS;
    return native_frames && (is_in_wrapper || hook->placement == AT_NEW_STREAM) ? AT_RETURNS
                                                                                : hook->placement;
}

bool native_hooks_plan(const struct native_target *target, enum handle_space space, struct plan *plan,
                       GError **error)
{
    struct libraries libraries = {0};
    guint planned = plan->probes->len;
    bool is_whole = open_libraries(target, space, plan, &libraries, error);

    for (const struct native_hook *row = has_space(target->hooks, space) ? target->hooks : HOOKS;
         row->function && is_whole; row++) {
        struct native_hook hook = *row;

        hook.placement = placement_of(&hook, libraries.is_musl, target->native_frames);
        is_whole = hook.space != space || plan_hook(&hook, libraries.all, plan, error);
    }
    if (!is_whole)
        g_array_set_size(plan->probes, planned);
    return is_whole;
}
