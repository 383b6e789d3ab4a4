#include "agent/lost_captures.h"

enum {
    LISTED_LIMIT = 64,
    RECENT_S = 3600, /* as long as the alert fires */
};

struct lost_captures {
    struct archive *archive;
    GMutex lock;       /* of the rest */
    GPtrArray *latest; /* newest first */
    guint count;
};

static gpointer copy_capture(gconstpointer data, G_GNUC_UNUSED gpointer unused)
{
    const struct lost_capture *capture = data;
    struct lost_capture copy = {g_strdup(capture->name), g_strdup(capture->verdict),
                                g_strdup(capture->reason)};

    return g_memdup2(&copy, sizeof(copy));
}

static void free_capture(gpointer data)
{
    struct lost_capture *capture = data;

    g_free(capture->name);
    g_free(capture->verdict);
    g_free(capture->reason);
    g_free(capture);
}

struct lost_captures *lost_captures_open(struct archive *archive)
{
    struct lost_captures *lost = g_new(struct lost_captures, 1);
    g_autoptr(GPtrArray) inherited = archive_take_lost_marks(archive);

    *lost = (struct lost_captures){archive, .latest = g_ptr_array_new_with_free_func(free_capture)};
    g_mutex_init(&lost->lock);
    for (guint i = inherited->len; i-- > 0;)
        lost_captures_add(lost, inherited->pdata[i], NULL,
                          "an earlier agent could not save it. That agent's log says why.");
    return lost;
}

void lost_captures_close(struct lost_captures *lost)
{
    if (!lost)
        return;
    for (guint i = 0; lost->archive && i < lost->latest->len; i++) {
        const struct lost_capture *capture = lost->latest->pdata[i];

        if (g_get_real_time() / G_USEC_PER_SEC - archive_saved_unix_s(capture->name) < RECENT_S)
            archive_mark_lost(lost->archive, capture->name);
    }
    g_ptr_array_unref(lost->latest);
    g_mutex_clear(&lost->lock);
    g_free(lost);
}

void lost_captures_add(struct lost_captures *lost, const char *name, const char *verdict, const char *reason)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lost->lock);
    struct lost_capture capture = {(char *)name, (char *)verdict, (char *)reason};

    lost->count++;
    g_ptr_array_insert(lost->latest, 0, copy_capture(&capture, NULL));
    if (lost->latest->len > LISTED_LIMIT)
        g_ptr_array_remove_index(lost->latest, LISTED_LIMIT);
}

guint lost_captures_count(struct lost_captures *lost)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lost->lock);

    return lost->count;
}

GPtrArray *lost_captures_list(struct lost_captures *lost)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lost->lock);

    return g_ptr_array_copy(lost->latest, copy_capture, NULL);
}
