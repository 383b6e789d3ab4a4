#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/invoker.h"

#define WRITE_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY)

struct destination {
    char *name;
    char *file;  /* with links resolved, so that replacing it keeps them; NULL for a stream */
    int fd;      /* a stream's, or a file's once it has been appended to */
    int lock_fd; /* on the empty file that reserves the name, or -1 */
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

static bool is_open_as(const struct stat *status, int fd)
{
    struct stat other;

    return !fstat(fd, &other) && other.st_dev == status->st_dev && other.st_ino == status->st_ino &&
           (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* Opening a standard stream anew would give a second offset, and the two would overwrite each other. */
static int open_existing(struct destination *destination, const struct stat *status)
{
    destination->is_stdout = is_open_as(status, STDOUT_FILENO);
    if (destination->is_stdout || is_open_as(status, STDERR_FILENO))
        return fcntl(destination->is_stdout ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

    int fd = open(destination->name, WRITE_FLAGS | O_NONBLOCK);

    if (fd < 0 && errno == ENXIO && S_ISFIFO(status->st_mode)) {
        console_say("Waiting for a reader to open %s.", destination->name);
        return open(destination->name, WRITE_FLAGS);
    }
    if (fd >= 0) {
        fcntl(fd, F_SETFL, 0);
        if (S_ISREG(status->st_mode))
            destination->file = realpath(destination->name, NULL);
    }
    return fd;
}

static int try_creating(struct destination *destination)
{
    int fd = open(destination->name, WRITE_FLAGS | O_CREAT, 0666);

    if (fd >= 0 && (destination->file = realpath(destination->name, NULL)))
        unlink(destination->file);
    return fd;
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

    if (!stat(path, &status))
        destination->fd = open_existing(destination, &status);
    else
        destination->fd = errno == ENOENT ? try_creating(destination) : -1;
    if (destination->fd < 0) {
        fail_to_write(destination, errno, error);
        destination_free(destination);
        return NULL;
    }
    if (destination->file) {
        close(destination->fd);
        destination->fd = -1;
    }
    return destination;
}

static int give_to_invoker(int fd)
{
    struct invoker invoker = invoker_find();

    /* On a file system that has no owners, it stays as it is. */
    if (fd >= 0 && invoker.uid && fchown(fd, invoker.uid, invoker.gid) != 0)
        errno = 0;
    return fd;
}

static bool holds_empty_file(const struct destination *destination)
{
    struct stat status;

    return destination->file && !lstat(destination->file, &status) && !status.st_size &&
           is_open_as(&status, destination->lock_fd);
}

static bool refuse_to_overwrite(const char *path, const char *state, GError **error)
{
    return fail(error, "%s %s, and a capture is never overwritten. Move it away, or choose another name.",
                path, state);
}

/* The lock guards the name while its file is empty, and the content does from then on. */
static bool reserve(struct destination *destination, GError **error)
{
    const char *path = destination->name;
    struct stat status;
    bool is_new;

    if (!stat(path, &status) && (!S_ISREG(status.st_mode) || status.st_size))
        return refuse_to_overwrite(path, "exists", error);
    destination->lock_fd = give_to_invoker(open(path, WRITE_FLAGS | O_CREAT | O_EXCL, 0666));
    is_new = destination->lock_fd >= 0;
    if (!is_new && errno == EEXIST)
        destination->lock_fd = open(path, WRITE_FLAGS | O_CREAT | O_NONBLOCK, 0666);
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
    free(destination->file);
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

/* The path was resolved at the start. A link that is there now was put there since, and we run as root. */
static int open_emptied(const struct destination *destination)
{
    int fd = give_to_invoker(open(destination->file, WRITE_FLAGS | O_CREAT | O_EXCL, 0666));

    return fd >= 0 || errno != EEXIST ? fd : open(destination->file, WRITE_FLAGS | O_TRUNC | O_NOFOLLOW);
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

static void inherit_access(int fd, const char *file)
{
    struct stat old;

    if (lstat(file, &old) || !S_ISREG(old.st_mode)) {
        give_to_invoker(fd);
        return;
    }
    /* If the group cannot be kept, its permissions must not pass to ours. */
    fchmod(fd, old.st_mode & (fchown(fd, old.st_uid, old.st_gid) ? 0707 : 0777));
}

static int replace_file(const struct destination *destination, void (*write)(FILE *, const void *),
                        const void *context)
{
    g_autofree char *directory = g_path_get_dirname(destination->file);
    g_autofree char *temporary = g_build_filename(directory, ".jleakbpf-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, WRITE_FLAGS, 0666);
    int cause = errno;

    if (fd >= 0) {
        inherit_access(fd, destination->file);
        cause = write_and_close(fd, destination->lock_fd >= 0, write, context);
        if (!cause && rename(temporary, destination->file))
            cause = errno;
        if (cause)
            unlink(temporary);
    }
    /* The file may be writable though its directory is not, or be a mount point, as in a container. */
    if (cause == EACCES || cause == EPERM || cause == EROFS || cause == EBUSY)
        return write_and_close(open_emptied(destination), false, write, context);
    return cause;
}

bool destination_replace(struct destination *destination, void (*write)(FILE *out, const void *context),
                         const void *context, GError **error)
{
    int cause = destination->file ? replace_file(destination, write, context)
                                  : write_and_close(dup(destination->fd), false, write, context);

    return !cause || fail_to_write(destination, cause, error);
}

ssize_t destination_append(struct destination *destination, const char *bytes, size_t size, int patience_ms,
                           GError **error)
{
    gint64 deadline_ms = g_get_monotonic_time() / 1000 + patience_ms;
    /* O_NONBLOCK would reach whoever shares the stream. A pipe that polls ready takes this much at once. */
    size_t chunk = destination->file ? size : PIPE_BUF, done = 0;

    if (destination->file && destination->fd < 0 && (destination->fd = open_emptied(destination)) < 0) {
        fail_to_write(destination, errno, error);
        return -1;
    }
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
