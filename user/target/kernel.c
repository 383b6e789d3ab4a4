#include "target/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LOCKDOWN_PATH "/sys/kernel/security/lockdown"
#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define UPROBE_PMU_PATH "/sys/bus/event_source/devices/uprobe/type"

static bool check_lockdown(GError **error)
{
    g_autofree char *modes = NULL;

    if (!g_file_get_contents(LOCKDOWN_PATH, &modes, NULL, NULL) || !strstr(modes, "[confidentiality]"))
        return true;
    return fail(error, "the kernel is in lockdown (confidentiality), which forbids BPF to read memory. "
                       "Boot with lockdown=integrity.");
}

static bool check_file(const char *path, const char *feature, const char *option, GError **error)
{
    if (access(path, F_OK) == 0)
        return true;
    return fail(error, "the kernel offers no %s (%s is missing). Mount /sys, or boot a kernel built with %s.",
                feature, path, option);
}

/* A read of the JVM may have to wait for a page, so every probe is sleepable (Linux 6.0, 8c7dcb84e3b7). Such
 * a kernel has bpf_loop too (5.17). But the table of handles allocates on demand, which a sleepable program
 * may only from 6.1 (02cc5aa29e8c), so 6.0 is refused when the probes load. */
static bool check_sleepable_uprobes(GError **error)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);
    int fd =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, "check", "GPL", return_zero, G_N_ELEMENTS(return_zero), &options);
    int cause = errno;
    struct utsname kernel = {0};

    if (fd >= 0) {
        close(fd);
        return true;
    }
    if (cause == EPERM || cause == EACCES)
        return fail(error,
                    "no privilege to load BPF programs. Run jleakbpf with sudo on the host, or grant its "
                    "container CAP_SYS_ADMIN and a seccomp profile that allows bpf().");
    uname(&kernel);
    return fail(error,
                "Linux %s cannot load sleepable uprobes (%s). Use Linux 6.1 or later, built with "
                "CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS.",
                kernel.release, g_strerror(cause));
}

static bool check_btf(GError **error)
{
    return check_file(BTF_PATH, "BTF", "CONFIG_DEBUG_INFO_BTF", error);
}

static bool check_uprobes(GError **error)
{
    return check_file(UPROBE_PMU_PATH, "uprobes", "CONFIG_UPROBE_EVENTS", error);
}

const struct kernel_need KERNEL_NEEDS[] = {
    {"kernel lockdown allows BPF to read memory", check_lockdown},
    {"the kernel has BTF", check_btf},
    {"the kernel has uprobes", check_uprobes},
    {"we may load sleepable BPF programs", check_sleepable_uprobes},
    {0},
};

bool kernel_check(GError **error)
{
    const struct kernel_need *need = KERNEL_NEEDS;

    while (need->check && need->check(error))
        need++;
    return !need->check;
}

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
    G_GNUC_PRINTF(2, 0);
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && g_getenv("JLEAKBPF_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

void kernel_quieten_libbpf(void)
{
    static gsize is_set_up;

    if (g_once_init_enter(&is_set_up)) {
        libbpf_set_print(print_libbpf);
        g_once_init_leave(&is_set_up, true);
    }
}
