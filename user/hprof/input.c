#include "hprof/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    ZLIB_BUFFER = 1 << 17
};

static void fail_to_read(struct input *input, int cause)
{
    if (cause == ESPIPE)
        input_fail(input, "it is read more than once, so it cannot be a pipe. Save it to a file.");
    else
        input_fail(input, "it cannot be read: %s. Check the path, or copy the heap dump again.",
                   g_strerror(cause));
}

void input_init(struct input *input, int fd)
{
    int copy = lseek(fd, 0, SEEK_SET) == 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;

    *input = (struct input){.buffer = g_malloc(INPUT_WINDOW)};
    input->next = input->end = input->buffer;
    if (copy < 0) {
        fail_to_read(input, errno);
        return;
    }
    input->file = gzdopen(copy, "rb");
    if (input->file) {
        gzbuffer(input->file, ZLIB_BUFFER);
    } else {
        close(copy);
        fail_to_read(input, ENOMEM);
    }
}

void input_clear(struct input *input)
{
    if (input->file)
        gzclose(input->file);
    g_free(input->buffer);
    g_clear_error(&input->error);
}

void input_rewind(struct input *input)
{
    input->next = input->end = input->buffer;
    input->position = 0;
    if (!input->error && gzrewind(input->file) != 0)
        fail_to_read(input, errno);
}

bool input_has(struct input *input, size_t size)
{
    size_t kept = input->end - input->next;
    int got, code;

    if (input->error || kept >= size)
        return !input->error;
    memmove(input->buffer, input->next, kept);
    got = gzread(input->file, input->buffer + kept, INPUT_WINDOW - kept);
    input->next = input->buffer;
    input->end = input->buffer + kept + MAX(got, 0);
    gzerror(input->file, &code);
    if (code == Z_ERRNO)
        fail_to_read(input, errno);
    else if (code == Z_BUF_ERROR)
        input_fail_truncated(input);
    else if (code != Z_OK)
        input_fail_damaged(input, "gzip data that does not decompress");
    return !input->error && (size_t)(input->end - input->next) >= size;
}

void input_skip(struct input *input, uint64_t size)
{
    while (size && !input->error) {
        size_t step = MIN(size, (size_t)MAX(input->end - input->next, 1));

        input_take(input, step);
        size -= step;
    }
}

void input_fail(struct input *input, const char *format, ...)
{
    va_list arguments;

    if (input->error)
        return;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fail(&input->error, "%s", message);
}

void input_fail_truncated(struct input *input)
{
    input_fail(input, "the heap dump is truncated. Copy it again, or check whether the JVM was killed or its "
                      "disk filled up as it wrote.");
}

void input_fail_damaged(struct input *input, const char *what)
{
    input_fail(input, "the heap dump is damaged: it has %s after byte %" PRIu64 ". Copy it again.", what,
               input->position);
}
