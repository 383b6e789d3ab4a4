#include "target/thread_sample.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/proc_status.h"

enum {
    SAMPLE_AFTER_NS = 100 * 1000,
    RECORD_ROOM_BYTES = 64 * 1024, /* after a control page */
};

struct sample_record {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[SAMPLED_REGISTERS];
    uint64_t stack_room;
    uint8_t stack[THREAD_SAMPLE_STACK_BYTES];
    uint64_t stack_bytes;
};

static bool has_inner_tid(pid_t pid, pid_t tid, pid_t inner_tid)
{
    g_autofree char *ids = proc_status_field(pid, tid, "NSpid");

    return ids && strtol(strrchr(ids, '\t') ?: ids, NULL, 10) == inner_tid;
}

static pid_t find_outer_tid(pid_t pid, pid_t inner_tid)
{
    g_autoptr(GDir) threads = NULL;
    pid_t tid;

    if (has_inner_tid(pid, inner_tid, inner_tid))
        return inner_tid;
    threads = proc_threads_open(pid);
    while ((tid = proc_threads_next(threads)) && !has_inner_tid(pid, tid, inner_tid))
        continue;
    return tid;
}

static int open_timer(pid_t tid)
{
    struct perf_event_attr timer = {
        .size = sizeof(timer),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = SAMPLE_AFTER_NS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = SAMPLED_REGISTER_MASK,
        .sample_stack_user = THREAD_SAMPLE_STACK_BYTES,
        .wakeup_events = 1,
        .disabled = true,
        .exclude_kernel = true,
    };

    return (int)syscall(SYS_perf_event_open, &timer, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool await_sample(int timer, const struct perf_event_mmap_page *buffer, int timeout_ms,
                         struct thread_sample *sample)
{
    const struct sample_record *record = (const void *)((const char *)buffer + getpagesize());

    /* The timer turns itself off after one sample. */
    if (ioctl(timer, PERF_EVENT_IOC_REFRESH, 1) != 0 || process_rest(timer, timeout_ms) <= 0 ||
        __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE) < sizeof(*record) ||
        record->header.type != PERF_RECORD_SAMPLE || record->header.size != sizeof(*record))
        return false;
    memcpy(sample->registers, record->registers, sizeof(sample->registers));
    sample->stack_bytes = MIN(record->stack_bytes, sizeof(sample->stack));
    memcpy(sample->stack, record->stack, sample->stack_bytes);
    return true;
}

bool thread_sample_take(const struct process *process, pid_t inner_tid, int timeout_ms,
                        struct thread_sample *sample)
{
    pid_t tid = find_outer_tid(process_pid(process), inner_tid);
    int timer = tid ? open_timer(tid) : -1;
    size_t buffer_bytes = getpagesize() + RECORD_ROOM_BYTES;
    void *buffer;
    bool taken;

    if (timer < 0)
        return false;
    buffer = mmap(NULL, buffer_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, timer, 0);
    taken = buffer != MAP_FAILED && await_sample(timer, buffer, timeout_ms, sample);
    if (buffer != MAP_FAILED)
        munmap(buffer, buffer_bytes);
    close(timer);
    return taken;
}
