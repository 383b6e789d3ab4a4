/* empty_probe PID LIBRARY FILE_OFFSET: holds a uprobe that does nothing, until standard input ends. It is the
 * yardstick for the cost of a capture. */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int load_empty_program(void)
{
    const struct bpf_insn return_zero[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = 0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, "empty", "GPL", return_zero, 2, NULL);
    if (program < 0)
        err(1, "cannot load the program");
    return program;
}

static int open_uprobe(pid_t pid, const char *library, unsigned long file_offset)
{
    char type[16];
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    if (!file || !fgets(type, sizeof(type), file))
        err(1, "this kernel has no uprobes");
    fclose(file);

    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = strtoul(type, NULL, 10),
        .uprobe_path = (unsigned long)library,
        .probe_offset = file_offset,
    };
    int uprobe = syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (uprobe < 0)
        err(1, "cannot probe %s", library);
    return uprobe;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: empty_probe PID LIBRARY FILE_OFFSET");
    int uprobe = open_uprobe(strtol(argv[1], NULL, 10), argv[2], strtoul(argv[3], NULL, 0));
    if (ioctl(uprobe, PERF_EVENT_IOC_SET_BPF, load_empty_program()) < 0)
        err(1, "cannot attach the program");
    puts("attached");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
