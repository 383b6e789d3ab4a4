#include "fleet/fleet.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SCAN_INTERVAL_MS = 500,
    STALLED_AFTER_US = 120 * G_USEC_PER_SEC,
    MMAP_THRESHOLD_BYTES = 128 << 10,
};

struct fleet {
    const struct member_options *options;
    struct finder *finder;
    int stop_fd;
    GThread *thread;
    GMutex lock; /* of the rest */
    bool is_stopping;
    GPtrArray *members;
    guint found, ended_refused;
    gint64 scanned_us;
};

static void free_member(gpointer member)
{
    member_free(member);
}

/* A JVM that is starting must not wait for the lock. */
static void update_members(struct fleet *fleet, GPtrArray *found)
{
    guint ended = 0;

    for (guint i = 0; i < found->len; i++)
        found->pdata[i] = member_start(found->pdata[i], fleet->options);
    g_mutex_lock(&fleet->lock);
    for (guint i = fleet->members->len; i-- > 0;) {
        if (!member_is_done(fleet->members->pdata[i]))
            continue;
        fleet->ended_refused += member_is_refused(fleet->members->pdata[i]);
        g_ptr_array_remove_index(fleet->members, i);
        ended++;
    }
    fleet->found += found->len;
    g_ptr_array_extend_and_steal(fleet->members, found);
    fleet->scanned_us = g_get_monotonic_time();
    g_mutex_unlock(&fleet->lock);
    if (ended)
        malloc_trim(0);
}

static gpointer watch(gpointer context)
{
    struct fleet *fleet = context;
    struct pollfd sources[] = {{.fd = fleet->stop_fd, .events = POLLIN},
                               {.fd = fleet->finder->fd, .events = POLLIN}};

    while (!sources[0].revents) {
        update_members(fleet, fleet->finder->find(fleet->finder));
        poll(sources, G_N_ELEMENTS(sources), SCAN_INTERVAL_MS);
    }
    return NULL;
}

/* Each JVM takes about 60 descriptors. And left alone, malloc would keep in each thread's arena the most
 * that it ever needed. */
static void prepare_process(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
    mallopt(M_ARENA_MAX, 2);
}

struct fleet *fleet_start(struct finder *finder, const struct member_options *options)
{
    struct fleet *fleet = g_new(struct fleet, 1);

    prepare_process();
    *fleet = (struct fleet){options, finder, eventfd(0, EFD_CLOEXEC),
                            .members = g_ptr_array_new_with_free_func(free_member)};
    g_mutex_init(&fleet->lock);
    fleet->thread = g_thread_new("discovery", watch, fleet);
    return fleet;
}

void fleet_stop(struct fleet *fleet)
{
    if (!fleet->thread)
        return;
    g_mutex_lock(&fleet->lock);
    fleet->is_stopping = true;
    g_mutex_unlock(&fleet->lock);
    eventfd_write(fleet->stop_fd, 1);
    g_thread_join(g_steal_pointer(&fleet->thread));
    for (guint i = 0; i < fleet->members->len; i++)
        member_stop(fleet->members->pdata[i]);
    for (guint i = 0; i < fleet->members->len; i++)
        member_join(fleet->members->pdata[i]);
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    fleet_stop(fleet);
    g_ptr_array_unref(fleet->members);
    fleet->finder->free(fleet->finder);
    close(fleet->stop_fd);
    g_mutex_clear(&fleet->lock);
    g_free(fleet);
}

bool fleet_is_ready(struct fleet *fleet)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);

    return fleet->scanned_us;
}

bool fleet_is_healthy(struct fleet *fleet)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);

    return !fleet->scanned_us || g_get_monotonic_time() - fleet->scanned_us < STALLED_AFTER_US;
}

guint fleet_count_ever_found(struct fleet *fleet)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);

    return fleet->found;
}

guint fleet_count_ever_refused(struct fleet *fleet)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
    guint count = fleet->ended_refused;

    for (guint i = 0; i < fleet->members->len; i++)
        count += member_is_refused(fleet->members->pdata[i]);
    return count;
}

static void clear_view(gpointer data)
{
    struct member_view *view = data;

    bulletin_release(view->bulletin);
    g_free(view->refusal);
}

/* After an exec, the new JVM may be found before the old one's member has noticed. */
static bool has_successor(const struct fleet *fleet, guint index)
{
    for (guint i = index + 1; i < fleet->members->len; i++) {
        if (member_pid(fleet->members->pdata[i]) == member_pid(fleet->members->pdata[index]))
            return true;
    }
    return false;
}

GArray *fleet_view(struct fleet *fleet)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
    GArray *views = g_array_new(FALSE, FALSE, sizeof(struct member_view));

    g_array_set_clear_func(views, clear_view);
    for (guint i = 0; i < fleet->members->len; i++) {
        struct member_view view = member_view(fleet->members->pdata[i]);

        /* Its pid may be another's by now. */
        if (has_successor(fleet, i) ||
            (view.bulletin && bulletin_jvm(view.bulletin)->jvm_ended && !fleet->is_stopping))
            clear_view(&view);
        else
            g_array_append_val(views, view);
    }
    return views;
}

void fleet_ask(struct fleet *fleet, pid_t pid, enum detail detail)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);

    for (guint i = 0; i < fleet->members->len; i++) {
        if (!pid || member_pid(fleet->members->pdata[i]) == pid)
            member_ask(fleet->members->pdata[i], detail);
    }
}
