#include "target/uprobe_link.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* union bpf_attr, as BPF_LINK_CREATE reads it since Linux 6.6. */
struct link_request {
    uint32_t program_fd, target_fd, attach_type, flags;
    uint64_t path, offsets, semaphore_offsets, cookies;
    uint32_t count, uprobe_flags, pid, padding;
};

int uprobe_link_open(int program_fd, pid_t pid, const char *path, const uint64_t *file_offsets,
                     const uint64_t *cookies, uint32_t count)
{
    struct link_request request = {
        .program_fd = program_fd,
        .attach_type = UPROBE_LINK_ATTACH_TYPE,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)file_offsets,
        .cookies = (uintptr_t)cookies,
        .count = count,
        .pid = pid,
    };

    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

static bool is_refused_with(int cause, int program_fd, pid_t pid)
{
    return uprobe_link_open(program_fd, pid, "/", &(uint64_t){0}, NULL, 1) < 0 && errno == cause;
}

/* As libbpf asks. At first a link saw one thread of its process only; the fix also refuses a negative pid
 * before it looks at the path. */
bool uprobe_links_work(void)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options,
                .expected_attach_type = (enum bpf_attach_type)UPROBE_LINK_ATTACH_TYPE);
    int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, "check", "GPL", return_zero, 2, &options);
    bool work = fd >= 0 && is_refused_with(EBADF, fd, 0) && is_refused_with(EINVAL, fd, -1);

    if (fd >= 0)
        close(fd);
    return work;
}
