#include "openj9/vm.h"

#include <sys/stat.h>
#include <unistd.h>

#include "runtime/main_class.h"

#define COMMAND_OPTION "-Dsun.java.command="

enum {
    MOST_OPTIONS = 1 << 14
};

/* Laid out as JNI's JavaVMInitArgs and JavaVMOption. */
struct init_arguments {
    int32_t version, count;
    uint64_t options;
};

struct option {
    uint64_t text, extra;
};

/* Read, not mapped: whoever owns the file could shorten it under us. */
static GBytes *read_file(int fd)
{
    struct stat file;
    g_autofree char *bytes = NULL;

    if (fstat(fd, &file) != 0 || file.st_size > DDR_BYTES_LIMIT)
        return g_bytes_new(NULL, 0);
    bytes = g_malloc0(file.st_size);
    if (pread(fd, bytes, file.st_size, 0) != file.st_size)
        return g_bytes_new(NULL, 0);
    return g_bytes_new_take(g_steal_pointer(&bytes), file.st_size);
}

static struct ddr *read_ddr(const struct j9 *jvm, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(library_path(jvm->libvm));
    g_autofree char *path = g_build_filename(folder, "j9ddr.dat", NULL);
    int fd = process_open_file(jvm->process, path, NULL);
    g_autoptr(GBytes) bytes = fd < 0 ? NULL : read_file(fd);

    if (fd < 0) {
        fail(error, "it runs on OpenJ9, and %s cannot be read. Put that file of the same JDK build back.",
             path);
        return NULL;
    }
    close(fd);
    return ddr_parse(bytes, error);
}

static bool open_files(struct j9 *jvm, GError **error)
{
#ifndef __x86_64__
    return fail(error, "it runs on OpenJ9, which we read only on x86-64. Use its own -Xtrace and -Xdump.");
#endif
    jvm->libvm = library_open(jvm->process, "libj9vm29.so", error);
    jvm->ddr = jvm->libvm ? read_ddr(jvm, error) : NULL;
    if (jvm->ddr && !library_address(jvm->libvm, "vmList"))
        return fail(error, "it runs on OpenJ9, and libj9vm29.so has lost its symbols. Use the JDK as it was "
                           "shipped, without stripping it.");
    return jvm->ddr;
}

struct j9 *j9_peek(struct process *process, GError **error)
{
    struct j9 *jvm = g_new0(struct j9, 1);

    jvm->process = process;
    if (!open_files(jvm, error))
        g_clear_pointer(&jvm, j9_free);
    return jvm;
}

void j9_free(struct j9 *jvm)
{
    if (!jvm)
        return;
    ddr_free(jvm->ddr);
    library_free(jvm->libvm);
    g_free(jvm->version);
    g_free(jvm->unfollowed_for);
    g_free(jvm->unsampled_for);
    g_free(jvm);
}

bool j9_check(const struct j9 *jvm, GError **error)
{
    return !ddr_missing(jvm->ddr) || fail(error,
                                          "this build of OpenJ9 differs from those that we know, or from the "
                                          "j9ddr.dat beside it: in %s. If "
                                          "the JDK was replaced on disk, trace it after its next start. "
                                          "Otherwise report its version to us.",
                                          ddr_missing(jvm->ddr));
}

/* The JVM is listed only at the very end of its start. Until then, its record for dump readers leads to it.
 */
static uint64_t find_vm(const struct j9 *jvm)
{
    return jvm_word(jvm, library_address(jvm->libvm, "vmList"))
               ?: j9_member(jvm, library_address(jvm->libvm, "_j9ras_"), "J9RAS.vm", WORD);
}

/* It starts the threads of finalization once its core classes are ready. */
bool j9_has_started(struct j9 *jvm)
{
    jvm->layout.vm = find_vm(jvm);
    return jvm->layout.vm && j9_member(jvm, jvm->layout.vm, "J9JavaVM.finalizeMainThread", WORD);
}

char *j9_read_main_class(struct j9 *jvm)
{
    uint64_t all = j9_member(jvm, find_vm(jvm), "J9JavaVM.vmArgsArray", WORD);
    struct init_arguments arguments = {0};

    jvm_read(jvm, j9_member(jvm, all, "J9VMInitArgs.actualVMArgs", WORD), &arguments, sizeof(arguments));
    for (uint64_t i = CLAMP(arguments.count, 0, MOST_OPTIONS); i--;) {
        uint64_t text = jvm_word(jvm, arguments.options + i * sizeof(struct option));
        char start[sizeof(COMMAND_OPTION)] = "";

        if (jvm_read(jvm, text, start, strlen(COMMAND_OPTION)) && g_str_equal(start, COMMAND_OPTION))
            return main_class_read(jvm->process, text + strlen(COMMAND_OPTION));
    }
    return NULL;
}
