/* The native methods of workloads.Natives. A JNI long is an int64_t, so they need no header of the JDK's. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum way {
    BY_MALLOC,
    BY_CALLOC,
    BY_REALLOC,
    BY_MEMALIGN,
};

enum {
    ALIGNMENT = 64,
    HOLES = 64,
    GET_BYTE_ARRAY_ELEMENTS = 184, /* in JNI's table of functions */
};

void *Java_workloads_Natives_allocate(void *environment __attribute__((unused)),
                                      void *class __attribute__((unused)), int32_t way, int32_t bytes)
{
    void *block = NULL, *small;

    if (way == BY_MALLOC) {
        block = malloc(bytes);
    } else if (way == BY_CALLOC) {
        block = calloc(bytes / sizeof(int64_t), sizeof(int64_t));
    } else if (way == BY_REALLOC) {
        small = malloc(1);
        block = realloc(small, bytes) ?: small;
    } else if (posix_memalign(&block, ALIGNMENT, bytes) != 0) {
        abort();
    }
    return memset(block, 1, bytes);
}

void Java_workloads_Natives_free(void *environment __attribute__((unused)),
                                 void *class __attribute__((unused)), void *block)
{
    free(block);
}

int32_t Java_workloads_Natives_duplicate(void *environment __attribute__((unused)),
                                         void *class __attribute__((unused)))
{
    return fcntl(STDERR_FILENO, fcntl(STDERR_FILENO, F_GETFD) < 0 ? F_DUPFD : F_DUPFD_CLOEXEC, 0);
}

/* Sends standard error to itself. */
int32_t Java_workloads_Natives_receive(void *environment __attribute__((unused)),
                                       void *class __attribute__((unused)))
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    int ends[2], descriptor = STDERR_FILENO;
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};

    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(descriptor));
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || sendmsg(ends[0], &message, 0) != 1 ||
        recvmsg(ends[1], &message, 0) != 1)
        abort();
    memcpy(&descriptor, CMSG_DATA(&control.header), sizeof(descriptor));
    close(ends[0]);
    close(ends[1]);
    return descriptor;
}

void Java_workloads_Natives_close(void *environment __attribute__((unused)),
                                  void *class __attribute__((unused)), int32_t descriptor)
{
    close(descriptor);
}

/* Takes every hole that fits, and then grows the arena by one more, behind a few bytes that stay. */
void Java_workloads_Natives_fragment(void *environment __attribute__((unused)),
                                     void *class __attribute__((unused)), int32_t bytes)
{
    static char *pin;
    char *holes[HOLES], *large;
    int count = 0;

    do
        holes[count++] = memset(malloc(bytes), 1, bytes);
    while (count < HOLES && (uintptr_t)holes[count - 1] - (uintptr_t)pin > (uintptr_t)bytes);
    large = malloc(bytes);
    pin = realloc(large, 1) ?: large;
    while (count)
        free(holes[--count]);
}

void *Java_workloads_Natives_copy(void *(***environment)(void *, void *, void *),
                                  void *class __attribute__((unused)), void *array)
{
    return (*environment)[GET_BYTE_ARRAY_ELEMENTS](environment, array, NULL);
}
