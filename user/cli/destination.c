#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/draft.h"
#include "cli/evidence.h"
#include "cli/invoker.h"
#include "cli/paths.h"

#define STREAM_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY)
/* The path was resolved at the start. A link that is there now was put there since, and we run as root. */
#define FILE_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)

struct destination {
    char *name;
    char *file;           /* with links resolved, so that replacing it keeps them; NULL for a stream */
    int fd;               /* a stream's, or a file's once it has been appended to */
    int lock_fd;          /* on the empty file that reserves the name, or -1 */
    uint64_t fingerprint; /* of the capture that we last wrote */
    bool is_stdout, made_reservation;
};

static const char *next_step(int cause)
{
    switch (cause) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "Free some space, or write to another disk.";
    case EPIPE:
        return "Keep its reader running until jleakbpf ends.";
    case ENOENT:
        return "Create the directory, or choose another path.";
    default:
        return "Choose a place that can be written.";
    }
}

static bool fail_to_write(const struct destination *destination, int cause, GError **error)
{
    return fail(error, "cannot write to %s: %s. %s", destination->name, g_strerror(cause), next_step(cause));
}

static bool refuse_to_overwrite(const char *path, const char *state, GError **error)
{
    return fail(error, "%s %s, and a capture is never overwritten. Move it away, or choose another name.",
                path, state);
}

static bool check_no_evidence(const struct destination *destination, int fd, GError **error)
{
    const char *evidence = evidence_in(fd);

    return !evidence ||
           fail(error, "%s is %s, which is never overwritten. Move it away, or choose another name.",
                destination->name, evidence);
}

/* Whether we may destroy what this descriptor holds. A lock guards a capture's name while its file is empty,
 * and the content does from then on. */
static bool check_expendable(const struct destination *destination, int fd, GError **error)
{
    struct stat status;

    if (fstat(fd, &status))
        return fail_to_write(destination, errno, error);
    if (!status.st_size)
        return is_open_for_writing(&status, destination->lock_fd) || !flock(fd, LOCK_SH | LOCK_NB) ||
               errno != EWOULDBLOCK ||
               refuse_to_overwrite(destination->name, "is taken by another trace", error);
    if (destination->lock_fd < 0)
        return check_no_evidence(destination, fd, error);
    return evidence_fingerprint(fd) == destination->fingerprint ||
           refuse_to_overwrite(destination->name, "now holds what we did not write", error);
}

static bool open_stream(struct destination *destination, const struct stat *status, GError **error)
{
    int fd = open(destination->name, STREAM_FLAGS | O_NONBLOCK);

    if (fd < 0 && errno == ENXIO && S_ISFIFO(status->st_mode)) {
        console_say("Waiting for a reader to open %s.", destination->name);
        fd = open(destination->name, STREAM_FLAGS);
    }
    if (fd < 0)
        return fail_to_write(destination, errno, error);
    fcntl(fd, F_SETFL, 0);
    destination->fd = fd;
    return true;
}

static bool open_existing(struct destination *destination, const struct stat *status, GError **error)
{
    /* Opening a standard stream anew would give a second offset, and the two would overwrite each other. */
    destination->is_stdout = is_open_for_writing(status, STDOUT_FILENO);
    if (destination->is_stdout || is_open_for_writing(status, STDERR_FILENO)) {
        destination->fd = fcntl(destination->is_stdout ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
        return destination->fd >= 0 || fail_to_write(destination, errno, error);
    }
    if (!S_ISREG(status->st_mode))
        return open_stream(destination, status, error);
    if ((destination->fd = open(destination->name, O_RDWR | O_CLOEXEC | O_NOCTTY)) < 0)
        return fail_to_write(destination, errno, error);
    if (!check_expendable(destination, destination->fd, error))
        return false;
    /* A deleted file, named through /dev/fd, stays a stream. */
    if ((destination->file = realpath(destination->name, NULL))) {
        close(destination->fd);
        destination->fd = -1;
    }
    return true;
}

static bool check_creatable(struct destination *destination, GError **error)
{
    __attribute__((cleanup(draft_clear))) struct draft draft = {.fd = -1};
    int cause = errno;

    if (cause == ENOENT)
        cause = (destination->file = path_resolve(destination->name)) ? draft_open(&draft, destination->file)
                                                                      : errno;
    return !cause || fail_to_write(destination, cause, error);
}

static struct destination *destination_new(const char *name)
{
    struct destination *destination = g_new(struct destination, 1);

    *destination = (struct destination){.name = g_strdup(name), .fd = -1, .lock_fd = -1};
    return destination;
}

struct destination *destination_open(const char *path, GError **error)
{
    struct destination *destination = destination_new(path);
    struct stat status;

    if (stat(path, &status) ? !check_creatable(destination, error)
                            : !open_existing(destination, &status, error))
        g_clear_pointer(&destination, destination_free);
    return destination;
}

static bool holds_empty_file(const struct destination *destination)
{
    struct stat status;

    return destination->file && !lstat(destination->file, &status) && !status.st_size &&
           is_open_for_writing(&status, destination->lock_fd);
}

static bool reserve(struct destination *destination, GError **error)
{
    const char *path = destination->name;
    struct stat status;
    bool is_new;

    if (!stat(path, &status) && (!S_ISREG(status.st_mode) || status.st_size))
        return refuse_to_overwrite(path, "exists", error);
    destination->lock_fd = invoker_give(open(path, STREAM_FLAGS | O_CREAT | O_EXCL, 0666));
    is_new = destination->lock_fd >= 0;
    if (!is_new && errno == EEXIST)
        destination->lock_fd = open(path, STREAM_FLAGS | O_CREAT | O_NONBLOCK, 0666);
    if (destination->lock_fd < 0)
        return fail_to_write(destination, errno, error);
    if (flock(destination->lock_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return refuse_to_overwrite(path, "is taken by another trace", error);
    destination->file = realpath(path, NULL);
    destination->made_reservation = is_new;
    return holds_empty_file(destination) || refuse_to_overwrite(path, "exists", error);
}

struct destination *destination_reserve(const char *path, GError **error)
{
    struct destination *destination = destination_new(path);

    if (!reserve(destination, error))
        g_clear_pointer(&destination, destination_free);
    return destination;
}

struct destination *destination_stdout(void)
{
    struct destination *destination = destination_new("standard output");

    destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    destination->is_stdout = true;
    return destination;
}

void destination_free(struct destination *destination)
{
    if (!destination)
        return;
    if (destination->fd >= 0)
        close(destination->fd);
    if (destination->made_reservation && holds_empty_file(destination))
        unlink(destination->file);
    if (destination->lock_fd >= 0)
        close(destination->lock_fd);
    g_free(destination->file);
    g_free(destination->name);
    g_free(destination);
}

const char *destination_name(const struct destination *destination)
{
    return destination->name;
}

bool destination_is_stdout(const struct destination *destination)
{
    return destination->is_stdout;
}

static int open_emptied(const struct destination *destination, GError **error)
{
    int fd = invoker_give(open(destination->file, FILE_FLAGS | O_RDWR | O_CREAT | O_EXCL, 0666));

    if (fd < 0 && errno == EEXIST)
        fd = open(destination->file, FILE_FLAGS | O_RDWR);
    if (fd < 0) {
        fail_to_write(destination, errno, error);
        return -1;
    }
    if (check_expendable(destination, fd, error) &&
        (!ftruncate(fd, 0) || fail_to_write(destination, errno, error)))
        return fd;
    close(fd);
    return -1;
}

/* Takes the result of an open(). Returns 0 or an errno. */
static int write_and_close(int fd, bool syncs, void (*write)(FILE *, const void *), const void *context)
{
    if (fd < 0)
        return errno;

    FILE *out = fdopen(fd, "w");
    int cause = 0;

    if (!out) {
        cause = errno == EINVAL ? EBADF : errno;
        close(fd);
        return cause;
    }
    write(out, context);
    if (fflush(out) || ferror(out) || (syncs && fsync(fd) && errno != EINVAL))
        cause = errno ?: EIO;
    if (fclose(out) && !cause)
        cause = errno;
    return cause;
}

static void remember_content(struct destination *destination, int fd)
{
    if (destination->lock_fd >= 0)
        destination->fingerprint = evidence_fingerprint(fd);
}

static bool rewrite_in_place(struct destination *destination, void (*write)(FILE *, const void *),
                             const void *context, GError **error)
{
    int fd = open_emptied(destination, error), cause;

    if (fd < 0)
        return false;
    cause = write_and_close(dup(fd), false, write, context);
    remember_content(destination, fd);
    close(fd);
    return !cause || fail_to_write(destination, cause, error);
}

/* To replace a link harms nothing. */
static bool check_replaceable(const struct destination *destination, GError **error)
{
    int fd = open(destination->file, FILE_FLAGS | O_RDONLY);
    bool is_expendable;

    if (fd < 0)
        return errno == ENOENT || errno == ELOOP || fail_to_write(destination, errno, error);
    is_expendable = check_expendable(destination, fd, error);
    close(fd);
    return is_expendable;
}

static bool replace_file(struct destination *destination, void (*write)(FILE *, const void *),
                         const void *context, GError **error)
{
    __attribute__((cleanup(draft_clear))) struct draft draft;
    int cause = draft_open(&draft, destination->file);

    cause = cause ?: write_and_close(dup(draft.fd), destination->lock_fd >= 0, write, context);
    cause = cause ?: draft_publish_new(&draft, destination->file);
    if (cause == EEXIST) {
        if (!check_replaceable(destination, error))
            return false;
        cause = draft_publish_over(&draft, destination->file);
    }
    /* The file may be writable though its directory is not, or be a mount point, as in a container. */
    if (cause == EACCES || cause == EPERM || cause == EROFS || cause == EBUSY)
        return rewrite_in_place(destination, write, context, error);
    if (cause)
        return fail_to_write(destination, cause, error);
    remember_content(destination, draft.fd);
    return true;
}

bool destination_replace(struct destination *destination, void (*write)(FILE *out, const void *context),
                         const void *context, GError **error)
{
    int cause;

    if (destination->file)
        return replace_file(destination, write, context, error);
    cause = write_and_close(dup(destination->fd), false, write, context);
    return !cause || fail_to_write(destination, cause, error);
}

/* Evidence may be copied onto the file while we hold it open. */
static bool prepare_to_append(struct destination *destination, size_t size, GError **error)
{
    if (destination->fd >= 0)
        return !size || check_no_evidence(destination, destination->fd, error);
    destination->fd = open_emptied(destination, error);
    return destination->fd >= 0;
}

ssize_t destination_append(struct destination *destination, const char *bytes, size_t size, int patience_ms,
                           GError **error)
{
    gint64 deadline_ms = g_get_monotonic_time() / 1000 + patience_ms;
    /* O_NONBLOCK would reach whoever shares the stream. A pipe that polls ready takes this much at once. */
    size_t chunk = destination->file ? size : PIPE_BUF, done = 0;

    if (destination->file && !prepare_to_append(destination, size, error))
        return -1;
    while (done < size) {
        struct pollfd room = {.fd = destination->fd, .events = POLLOUT};
        gint64 left_ms = deadline_ms - g_get_monotonic_time() / 1000;
        int ready = poll(&room, 1, MAX(left_ms, 0));

        if (!ready)
            break;

        ssize_t written = ready < 0 ? -1 : write(destination->fd, bytes + done, MIN(chunk, size - done));

        if (written < 0 && errno != EINTR && errno != EAGAIN) {
            fail_to_write(destination, errno, error);
            return -1;
        }
        done += MAX(written, 0);
    }
    return done;
}
