#include "target/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "target/proc_status.h"

#define FIND_THE_JVM "Find the JVM's pid with `pgrep -a java`."
#define WAIT_PRICE_S 300e-6 /* a loop of thread starts lost 30 µs on one core, and up to 360 across two */

enum {
    PF_KTHREAD = 0x00200000, /* among the flags in /proc/PID/stat */
    SHORTEST_WAIT_NS = 10 * 1000,
    PAUSE_MS = 2,
    MOST_PAUSES_PER_S = 64,
};

static _Thread_local struct {
    long rests, seen_waits; /* the times that it slept by choice, and otherwise */
    bool has_waited;        /* in its last read */
    long pauses;
    double paused_first_s;
} reader;

struct process {
    pid_t pid;
    int pidfd;
    int memory_fd; /* stays tied to the address space that it was opened on */
};

static bool has_exited(const struct process *process)
{
    struct pollfd ended = {.fd = process->pidfd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&ended, 1, 0)) != 0;
}

/* Where nothing is mapped, a read fails while the address space lasts, and is empty afterwards. */
static bool keeps_its_memory(const struct process *process)
{
    char byte;
    return pread(process->memory_fd, &byte, 1, 0) != 0;
}

static bool is_kernel_thread(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *stat = NULL;
    if (!g_file_get_contents(path, &stat, NULL, NULL))
        return false;

    const char *name_end = strrchr(stat, ')');
    unsigned flags;
    return name_end && sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 && (flags & PF_KTHREAD);
}

static bool fail_as_absent(GError **error)
{
    return fail(error, "no such process. " FIND_THE_JVM);
}

/* The errno for a thread's id differs between kernels, so /proc decides. */
static bool explain_no_pidfd(pid_t pid, int cause, GError **error)
{
    g_autofree char *owner = proc_status_field(pid, pid, "Tgid");
    if (owner && atoi(owner) != pid)
        return fail(error, "this is the id of a thread, not of a process. Use its process's pid, %s.", owner);
    if (cause == ESRCH || cause == EINVAL || cause == ENOENT)
        return fail_as_absent(error);
    return fail(error,
                "cannot watch the process (pidfd_open: %s). Check the limit on open files, and that no "
                "seccomp profile blocks the call.",
                g_strerror(cause));
}

static bool explain_unreadable(const struct process *process, int cause, GError **error)
{
    if (is_kernel_thread(process->pid))
        return fail(error, "this is a kernel thread, not a JVM. " FIND_THE_JVM);

    g_autofree char *state = proc_status_field(process->pid, process->pid, "State");
    if (state && state[0] == 'Z' && !has_exited(process))
        return fail(error, "its main thread is a zombie, which hides the memory of the others. Start the JVM "
                           "from a launcher that keeps its main thread, as `java` does.");
    if (state && state[0] == 'Z')
        return fail(error, "the process has ended and is a zombie. " FIND_THE_JVM);
    if (cause == ESRCH)
        return fail_as_absent(error);
    if (cause == EPERM)
        return fail(error, "no privilege to read the process. Run jleakbpf as root with sudo, or grant it "
                           "CAP_SYS_ADMIN, CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.");
    return fail(
        error,
        "cannot read the process (process_vm_readv: %s). Check that no seccomp profile blocks the call.",
        g_strerror(cause));
}

static bool check_readable(const struct process *process, GError **error)
{
    /* The kernel checks our right to read before it looks at the address. */
    char byte;
    if (process_read(process, 0, &byte, 1) || errno == EFAULT)
        return true;
    return explain_unreadable(process, errno, error);
}

static bool open_memory(struct process *process, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", process->pid);

    process->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (process->memory_fd >= 0)
        return true;
    if (errno == EMFILE || errno == ENFILE)
        return fail(error, "cannot open %s: %s. Raise the limit on open files.", path, g_strerror(errno));
    return explain_unreadable(process, errno == EACCES || errno == EPERM ? EPERM : ESRCH, error);
}

struct process *process_open(pid_t pid, GError **error)
{
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0) {
        explain_no_pidfd(pid, errno, error);
        return NULL;
    }

    struct process *process = g_new(struct process, 1);
    *process = (struct process){.pid = pid, .pidfd = pidfd, .memory_fd = -1};
    if (!check_readable(process, error) || !open_memory(process, error))
        g_clear_pointer(&process, process_free);
    return process;
}

void process_free(struct process *process)
{
    if (!process)
        return;
    close(process->pidfd);
    if (process->memory_fd >= 0)
        close(process->memory_fd);
    g_free(process);
}

pid_t process_pid(const struct process *process)
{
    return process->pid;
}

int process_exit_fd(const struct process *process)
{
    return process->pidfd;
}

bool process_is_alive(const struct process *process)
{
    return keeps_its_memory(process) && !has_exited(process);
}

/* A process that is exiting has no other memory in place of the old. */
bool process_has_called_exec(const struct process *process)
{
    char byte;

    return !keeps_its_memory(process) && (process_read(process, 0, &byte, 1) || errno != ESRCH) &&
           !has_exited(process);
}

bool process_check_still_runs(const struct process *process, GError **error)
{
    char byte;

    if ((process_read(process, 0, &byte, 1) || errno != ESRCH) && process_is_alive(process))
        return true;
    g_clear_error(error);
    if (process_has_called_exec(process))
        return fail(error, "it called exec while we were attaching. Try again, if it is still a JVM.");
    return fail(error, "it ended while we were attaching. Start it again, and give its new pid.");
}

static long count_waits(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static bool has_waited(uint64_t began_ns)
{
    long seen_waits = reader.seen_waits;

    if (now_ns() - began_ns >= SHORTEST_WAIT_NS)
        reader.seen_waits = count_waits() - reader.rests;
    return reader.seen_waits != seen_waits;
}

/* The kernel hands the lock to a reader that is still asleep, so the process waits in turn, and then the next
 * read does. A pause lets a burst of changes to its mappings pass. Where they never stop, it is of no use. */
static void give_way(void)
{
    if (now_s() > reader.paused_first_s + 1) {
        reader.paused_first_s = now_s();
        reader.pauses = 0;
    }
    if (reader.pauses++ < MOST_PAUSES_PER_S)
        process_rest(-1, PAUSE_MS);
}

static ssize_t copy_pieces(const struct process *process, const struct iovec *from, const struct iovec *into,
                           size_t count)
{
    uint64_t began_ns;
    ssize_t copied;

    if (reader.has_waited)
        give_way();
    began_ns = now_ns();
    copied = process_vm_readv(process->pid, into, count, from, count, 0);
    reader.has_waited = has_waited(began_ns);
    return copied;
}

bool process_read(const struct process *process, uint64_t address, void *into, size_t size)
{
    ssize_t copied =
        copy_pieces(process, &(struct iovec){(void *)address, size}, &(struct iovec){into, size}, 1);

    return copied >= 0 && (size_t)copied == size;
}

size_t process_read_pieces(const struct process *process, const struct iovec *from, const struct iovec *into,
                           size_t count)
{
    ssize_t copied = copy_pieces(process, from, into, count);

    return MAX(copied, 0);
}

uint64_t process_read_uint(const struct process *process, uint64_t address, size_t size)
{
    uint64_t little_endian = 0;
    if (size > sizeof(little_endian) || !process_read(process, address, &little_endian, size))
        return 0;
    return little_endian;
}

bool process_read_string(const struct process *process, uint64_t address, char *into, size_t size)
{
    /* A page at a time, since the one after the string may be unmapped. */
    for (size_t done = 0; done < size;) {
        size_t piece = MIN(size - done, getpagesize() - (address + done) % getpagesize());
        if (!process_read(process, address + done, into + done, piece))
            break;
        if (memchr(into + done, '\0', piece))
            return true;
        done += piece;
    }
    if (size > 0)
        into[0] = '\0';
    return false;
}

double process_delay_caused_s(void)
{
    return WAIT_PRICE_S * (double)(count_waits() - reader.rests);
}

int process_rest(int fd, int milliseconds)
{
    long waits = count_waits();
    int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds);

    reader.rests += count_waits() - waits;
    return ready;
}

double process_cpu_time_s(const struct process *process)
{
    struct timespec time;
    clockid_t clock;

    if (clock_getcpuclockid(process->pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
