#include "agent/archive.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "capture/save.h"

/* Nothing else in the folder is served or removed. */
#define NAME_PATTERN "^[0-9]{8}T[0-9]{6}Z_[-._0-9A-Za-z]+\\.jleak"
#define UNFINISHED_ENDING "\\.[0-9A-Z]{6}" /* as g_file_set_contents() adds it */
#define NAME_FLAGS (G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY)
#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._"

enum {
    NAME_BYTES = 180,
    FOLDER_MODE = 0750,
    FILE_MODE = 0640,
    LARGEST_SHARE = 4, /* a quarter */
};

struct archive {
    char *folder;
    uint64_t limit_bytes;
    GMutex adding;
};

static bool is_capture_name(const char *name)
{
    return g_regex_match_simple(NAME_PATTERN "$", name, NAME_FLAGS, 0);
}

static int newest_first(gconstpointer left, gconstpointer right)
{
    return strcmp(*(char *const *)right, *(char *const *)left);
}

GPtrArray *archive_list(const struct archive *archive)
{
    g_autoptr(GDir) folder = archive ? g_dir_open(archive->folder, 0, NULL) : NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (is_capture_name(name))
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, newest_first);
    return names;
}

int64_t archive_saved_unix_s(const char *name)
{
    g_autofree char *text = g_strndup(name, strcspn(name, "_"));
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);

    return time ? g_date_time_to_unix(time) : 0;
}

char *archive_path(const struct archive *archive, const char *name)
{
    g_autofree char *path =
        archive && is_capture_name(name) ? g_build_filename(archive->folder, name, NULL) : NULL;
    GStatBuf status;

    return path && g_lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? g_steal_pointer(&path) : NULL;
}

static void make_room(const struct archive *archive, uint64_t bytes)
{
    g_autoptr(GPtrArray) names = archive_list(archive);

    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = archive_path(archive, names->pdata[i]);
        GStatBuf status;

        if (path && g_lstat(path, &status) == 0 && (bytes += status.st_size) > archive->limit_bytes)
            unlink(path);
    }
}

/* What an agent left that was killed as it wrote. */
static void remove_unfinished(const char *folder)
{
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);

    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (g_regex_match_simple(NAME_PATTERN UNFINISHED_ENDING "$", name, NAME_FLAGS, 0))
            unlink(path);
    }
}

struct archive *archive_open(const char *folder, uint64_t limit_bytes, GError **error)
{
    struct archive *archive;

    if (g_mkdir_with_parents(folder, FOLDER_MODE) != 0 || access(folder, W_OK | X_OK) != 0) {
        fail(error, "cannot write to %s: %s. Give --data-dir a folder that can be written.", folder,
             g_strerror(errno));
        return NULL;
    }
    archive = g_new(struct archive, 1);
    *archive = (struct archive){g_strdup(folder), .limit_bytes = limit_bytes};
    g_mutex_init(&archive->adding);
    remove_unfinished(folder);
    make_room(archive, 0);
    return archive;
}

void archive_free(struct archive *archive)
{
    if (!archive)
        return;
    g_mutex_clear(&archive->adding);
    g_free(archive->folder);
    g_free(archive);
}

static char *name_for(const struct jvm_identity *jvm)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autofree char *who = jvm->placement.pod ? g_strjoin("_", jvm->placement.pod_namespace,
                                                          jvm->placement.pod, jvm->placement.container, NULL)
                                              : g_strdup(jvm->main_class ?: "jvm");

    return g_strdup_printf("%s_%.*s_%d.jleak", time, NAME_BYTES, g_strcanon(who, NAME_LETTERS, '-'),
                           jvm->pid);
}

static GBytes *render(const struct report *report, const struct format_options *options, bool with_objects)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);

    (with_objects ? capture_write : capture_write_sites)(out, report, options);
    fclose(out);
    return g_bytes_new_take(bytes, size);
}

char *archive_add(struct archive *archive, const struct report *report, const struct format_options *options,
                  GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&archive->adding);
    g_autofree char *name = name_for(&g_array_index(report->jvms, struct jvm_report, 0).identity);
    g_autofree char *path = g_build_filename(archive->folder, name, NULL);
    g_autoptr(GBytes) capture = render(report, options, true);
    g_autoptr(GError) cause = NULL;

    /* One JVM's objects must not push out every other JVM's answer. */
    if (g_bytes_get_size(capture) > archive->limit_bytes / LARGEST_SHARE) {
        g_bytes_unref(capture);
        capture = render(report, options, false);
    }
    if (g_bytes_get_size(capture) > archive->limit_bytes) {
        fail(error, "its capture is larger than --data-limit, and was not kept. Raise the limit.");
        return NULL;
    }
    make_room(archive, g_bytes_get_size(capture));
    if (!g_file_set_contents_full(path, g_bytes_get_data(capture, NULL), (gssize)g_bytes_get_size(capture),
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, FILE_MODE,
                                  &cause)) {
        fail(error, "its capture was not kept: %s. Check that --data-dir has room and can be written.",
             cause->message);
        return NULL;
    }
    return g_steal_pointer(&name);
}
