#include "cli/event_log.h"

#include "cli/destination.h"
#include "output/quantity.h"

enum {
    BATCH_BYTES = 1 << 20,
    BUFFER_LIMIT_BYTES = 64 << 20,
    FLUSH_PATIENCE_MS = 20,
    DRAIN_PATIENCE_MS = 5000,
};

struct event_log {
    struct destination *destination;
    const struct class_filter *filter;
    GThread *writer;
    GMutex lock; /* of the rest */
    GString *lines;
    size_t written;   /* the part of `lines` that is done with */
    size_t batch_end; /* the length of `lines` at which to write again */
    uint64_t dropped;
    bool ended;
    GError *failure; /* not yet returned */
};

struct event_source {
    struct event_log *log;
    struct event_encoder *encoder;
};

struct event_log *event_log_open(const char *path, const struct class_filter *filter, GError **error)
{
    struct destination *destination = destination_open(path, error);

    if (!destination)
        return NULL;

    struct event_log *log = g_new0(struct event_log, 1);

    log->destination = destination;
    log->filter = filter;
    log->writer = g_thread_self();
    g_mutex_init(&log->lock);
    log->lines = g_string_new(NULL);
    log->batch_end = BATCH_BYTES;
    return log;
}

void event_log_free(struct event_log *log)
{
    if (!log)
        return;
    g_clear_error(&log->failure);
    g_string_free(log->lines, true);
    g_mutex_clear(&log->lock);
    destination_free(log->destination);
    g_free(log);
}

bool event_log_is_stdout(const struct event_log *log)
{
    return destination_is_stdout(log->destination);
}

/* Returns whether the reader took anything. */
static bool write_lines(struct event_log *log, int patience_ms)
{
    if (log->ended)
        return false;

    ssize_t taken = destination_append(log->destination, log->lines->str + log->written,
                                       log->lines->len - log->written, patience_ms, &log->failure);

    log->ended = taken < 0;
    log->written += MAX(taken, 0);
    if (log->written > log->lines->len / 2) {
        g_string_erase(log->lines, 0, log->written);
        log->written = 0;
    }
    log->batch_end = log->lines->len + BATCH_BYTES;
    return taken > 0;
}

struct event_source *event_source_new(struct event_log *log, const struct ledger *ledger)
{
    return g_memdup2(&(struct event_source){log, event_encoder_new(ledger, log->filter)},
                     sizeof(struct event_source));
}

void event_source_free(void *source)
{
    if (source)
        event_encoder_free(((struct event_source *)source)->encoder);
    g_free(source);
}

void event_source_add(void *source, const struct birth *birth)
{
    struct event_log *log = ((struct event_source *)source)->log;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    size_t before = log->lines->len;

    if (log->ended)
        return;
    event_encoder_append(((struct event_source *)source)->encoder, birth, log->lines);
    if (before - log->written > BUFFER_LIMIT_BYTES) {
        log->dropped += log->lines->len > before;
        g_string_truncate(log->lines, before);
    } else if (log->lines->len >= log->batch_end && g_thread_self() == log->writer) {
        write_lines(log, FLUSH_PATIENCE_MS);
    }
}

static bool take_failure(struct event_log *log, GError **error)
{
    if (!log->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&log->failure));
    return false;
}

bool event_log_flush(struct event_log *log, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);

    write_lines(log, FLUSH_PATIENCE_MS);
    return take_failure(log, error);
}

bool event_log_drain(struct event_log *log, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);

    while (write_lines(log, DRAIN_PATIENCE_MS))
        continue;
    if (log->ended)
        return take_failure(log, error);

    uint64_t missing = log->dropped;

    for (size_t i = log->written; i < log->lines->len; i++)
        missing += log->lines->str[i] == '\n';
    if (!missing)
        return true;
    log->ended = true;
    return fail(error, "the reader of %s was too slow, and missed %s. Write to a file, or narrow --class.",
                destination_name(log->destination), counted_text(missing, "event").text);
}
