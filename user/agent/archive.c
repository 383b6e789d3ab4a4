#include "agent/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "capture/save.h"

/* Nothing else in the folder is served or removed. */
#define NAME_PATTERN "^[0-9]{8}T[0-9]{6}Z_[-._0-9A-Za-z]+\\.jleak"
#define UNFINISHED_ENDING "\\.[0-9A-Z]{6}" /* left by a kill -9 in g_file_set_contents() */
#define LOST_ENDING "-lost"
#define NAME_FLAGS (G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY)
#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._"

enum {
    NAME_BYTES = 180,
    FOLDER_MODE = 0750,
    FILE_MODE = 0640,
    LARGEST_SHARE = 4, /* a quarter */
    NEXT_NAME_US = 100 * 1000,
};

struct archive {
    char *folder;
    uint64_t limit_bytes;
    GMutex adding;
    gint removed;
};

static bool is_capture_name(const char *name)
{
    return g_regex_match_simple(NAME_PATTERN "$", name, NAME_FLAGS, 0);
}

static int newest_first(gconstpointer left, gconstpointer right)
{
    return strcmp(*(char *const *)right, *(char *const *)left);
}

static GPtrArray *list_matching(const struct archive *archive, const char *pattern)
{
    g_autoptr(GDir) folder = archive ? g_dir_open(archive->folder, 0, NULL) : NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (g_regex_match_simple(pattern, name, NAME_FLAGS, 0))
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, newest_first);
    return names;
}

GPtrArray *archive_list(const struct archive *archive)
{
    return list_matching(archive, NAME_PATTERN "$");
}

/* Removes the files, and returns their names. */
static GPtrArray *take_matching(const struct archive *archive, const char *pattern)
{
    GPtrArray *names = list_matching(archive, pattern);

    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(archive->folder, names->pdata[i], NULL);

        unlink(path);
    }
    return names;
}

void archive_mark_lost(const struct archive *archive, const char *name)
{
    g_autofree char *path = g_strconcat(archive->folder, "/", name, LOST_ENDING, NULL);

    mknod(path, S_IFREG | FILE_MODE, 0);
}

GPtrArray *archive_take_lost_marks(const struct archive *archive)
{
    GPtrArray *names = take_matching(archive, NAME_PATTERN LOST_ENDING "$");

    for (guint i = 0; i < names->len; i++)
        *g_strrstr(names->pdata[i], LOST_ENDING) = '\0';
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

static uint64_t held_bytes(const struct archive *archive, const char *name)
{
    g_autofree char *path = archive_path(archive, name);
    GStatBuf status;

    return path && g_lstat(path, &status) == 0 ? status.st_size : 0;
}

static bool remove_capture(struct archive *archive, const char *name)
{
    g_autofree char *path = archive_path(archive, name);

    if (!path || unlink(path) != 0)
        return false;
    g_atomic_int_inc(&archive->removed);
    return true;
}

guint archive_count_removed(const struct archive *archive)
{
    return archive ? g_atomic_int_get(&archive->removed) : 0;
}

static void make_room(struct archive *archive, uint64_t bytes, uint64_t room_bytes)
{
    g_autoptr(GPtrArray) names = archive_list(archive);

    for (guint i = 0; i < names->len; i++) {
        if ((bytes += held_bytes(archive, names->pdata[i])) > room_bytes)
            remove_capture(archive, names->pdata[i]);
    }
}

static bool remove_oldest(struct archive *archive)
{
    g_autoptr(GPtrArray) names = archive_list(archive);

    for (guint i = names->len; i-- > 0;) {
        if (remove_capture(archive, names->pdata[i]))
            return true;
    }
    return false;
}

/* For all captures, old and new. */
static uint64_t room_bytes(const struct archive *archive)
{
    g_autoptr(GPtrArray) names = archive_list(archive);
    struct statvfs disk;
    uint64_t bytes;

    if (statvfs(archive->folder, &disk) != 0 || !disk.f_blocks)
        return archive->limit_bytes;
    bytes = (uint64_t)disk.f_bfree * disk.f_frsize;
    for (guint i = 0; i < names->len; i++)
        bytes += held_bytes(archive, names->pdata[i]);
    return MIN(bytes, archive->limit_bytes);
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
    g_ptr_array_unref(take_matching(archive, NAME_PATTERN UNFINISHED_ENDING "$"));
    make_room(archive, 0, limit_bytes);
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

char *archive_name_for(const struct jvm_identity *jvm)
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

/* A pid that calls exec can end twice in a second. */
static char *unused_name(const struct archive *archive, const struct jvm_identity *jvm)
{
    for (;; g_usleep(NEXT_NAME_US)) {
        g_autofree char *name = archive_name_for(jvm), *taken = archive_path(archive, name);

        if (!taken)
            return g_steal_pointer(&name);
    }
}

/* Returns 0 or an errno. The file gets its name only once it is whole, so a kill -9 leaves nothing. */
static int write_then_link(int fd, GBytes *content, const char *path)
{
    g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", fd);
    size_t size;
    const char *bytes = g_bytes_get_data(content, &size);

    for (ssize_t written; size; bytes += written, size -= written) {
        if ((written = write(fd, bytes, size)) < 0)
            return errno;
    }
    return fsync(fd) == 0 && linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

static bool write_capture(const struct archive *archive, const char *name, GBytes *content, GError **error)
{
    g_autofree char *path = g_build_filename(archive->folder, name, NULL);
    int fd = open(archive->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, FILE_MODE);
    int cause = fd < 0 ? errno : write_then_link(fd, content, path);

    if (fd >= 0)
        close(fd);
    if (cause == EOPNOTSUPP) /* as on NFS */
        return g_file_set_contents_full(
            path, g_bytes_get_data(content, NULL), (gssize)g_bytes_get_size(content),
            G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, FILE_MODE, error);
    if (cause)
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot write to %s: %s",
                    archive->folder, g_strerror(cause));
    return !cause;
}

char *archive_add(struct archive *archive, const struct report *report, const struct format_options *options,
                  GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&archive->adding);
    g_autofree char *name = unused_name(archive, &g_array_index(report->jvms, struct jvm_report, 0).identity);
    g_autoptr(GBytes) capture = render(report, options, true);
    g_autoptr(GError) cause = NULL;
    uint64_t room = room_bytes(archive);

    /* One JVM's objects must not push out every other JVM's answer. */
    if (g_bytes_get_size(capture) > room / LARGEST_SHARE) {
        g_bytes_unref(capture);
        capture = render(report, options, false);
    }
    if (g_bytes_get_size(capture) > archive->limit_bytes) {
        fail(error, "its capture is larger than --data-limit, and was not kept. Raise the limit.");
        return NULL;
    }
    if (g_bytes_get_size(capture) > room) {
        fail(error, "its capture was not kept: other files fill the disk of %s. Make room there.",
             archive->folder);
        return NULL;
    }
    make_room(archive, g_bytes_get_size(capture), room);
    /* The disk may lack inodes, or have filled meanwhile. */
    while (!write_capture(archive, name, capture, &cause)) {
        if (!g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOSPC) || !remove_oldest(archive)) {
            fail(error, "its capture was not kept: %s. Check that --data-dir has room and can be written.",
                 cause->message);
            return NULL;
        }
        g_clear_error(&cause);
    }
    return g_steal_pointer(&name);
}
