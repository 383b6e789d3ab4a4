#include "target/debug_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "target/symbol_server.h"

#define DEBUG_ROOT "/usr/lib/debug"

static bool belongs_to(const struct library *symbols, const struct library *library)
{
    const struct library_marks *marks = library_marks(library);

    if (*marks->build_id)
        return g_str_equal(marks->build_id, library_marks(symbols)->build_id);
    return (*marks->link && marks->link_crc == library_crc(symbols)) ||
           library_code_crc(symbols) == library_code_crc(library);
}

/* Takes over `symbols`, which may be NULL after an error. */
static bool adopt(struct library *library, struct library *symbols, GError **error)
{
    if (!symbols)
        return false;
    if (!library_has_symtab(symbols)) {
        fail(error,
             "%s holds no symbol table. Give --symbols the debug file of this libjvm.so, or an unstripped "
             "copy.",
             library_path(symbols));
    } else if (!belongs_to(symbols, library)) {
        fail(error,
             "%s does not match this libjvm.so (build id %s). Get the symbols of exactly the JDK build that "
             "runs.",
             library_path(symbols),
             *library_marks(library)->build_id ? library_marks(library)->build_id : "none");
    } else if (!library_has_symtab(library)) {
        library_adopt_symbols(library, symbols);
        return true;
    } else {
        library_free(symbols);
        return true;
    }
    library_free(symbols);
    return false;
}

static struct library *open_ours(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        fail(error, "cannot read %s: %s. Check the path given to --symbols.", path, g_strerror(errno));
    return library_read(fd, path, error);
}

/* The process names the folder and the link, so only under DEBUG_ROOT do we look outside its root. */
static bool try_path(const struct process *process, struct library *library, const char *path)
{
    g_autofree char *plain = g_canonicalize_filename(path, "/");

    return adopt(library, library_open_unloaded(process, path, NULL), NULL) ||
           (g_str_has_prefix(plain, DEBUG_ROOT "/") && adopt(library, open_ours(plain, NULL), NULL));
}

bool debug_symbols_load(const struct process *process, struct library *library, const char *given_path,
                        GError **error)
{
    const struct library_marks *marks = library_marks(library);
    g_autofree char *folder = g_path_get_dirname(library_path(library));
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    if (given_path)
        return adopt(library, open_ours(given_path, error), error);
    if (*marks->build_id)
        g_ptr_array_add(paths, g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", marks->build_id,
                                               marks->build_id + 2));
    if (*marks->link) {
        g_ptr_array_add(paths, g_build_filename(folder, marks->link, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", marks->link, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, folder, marks->link, NULL));
    }
    for (guint i = 0; i < paths->len && !library_has_symtab(library); i++)
        try_path(process, library, paths->pdata[i]);
    if (*marks->build_id && !library_has_symtab(library))
        adopt(library,
              library_read(symbol_server_fetch(marks->build_id), "the debuginfod server's file", NULL), NULL);
    return true;
}

static bool has_file(const struct process *process, const char *path)
{
    int fd = process_open_file(process, path, NULL);

    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

char *debug_symbols_advice(const struct process *process, const struct library *library, int java_release)
{
    g_autofree char *package = NULL;

    if (!g_str_has_prefix(library_path(library), "/usr/lib/jvm/"))
        package = g_strdup("its vendor's debug symbols");
    else if (has_file(process, "/etc/alpine-release"))
        package = g_strdup_printf("openjdk%d-dbg (apk)", java_release);
    else if (has_file(process, "/etc/debian_version"))
        package = g_strdup_printf("openjdk-%d-dbg (apt)", java_release);
    else
        package = g_strdup("the debuginfo package of its JDK");
    return g_strdup_printf(
        "Install %s for the same version, in its container or on the host, set DEBUGINFOD_URLS, or give "
        "--symbols FILE. The JVM needs no restart.",
        package);
}
