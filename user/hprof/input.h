/* The bytes of a heap dump, plain or gzip, from front to back. The first failure sticks: later reads give
 * nothing, so a caller need only check before it acts on what it read. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"

enum {
    INPUT_WINDOW = 1 << 21 /* the most that one input_take() can give */
};

struct input {
    gzFile file;
    uint8_t *buffer;
    const uint8_t *next, *end;
    uint64_t position; /* of `next`, in the uncompressed dump */
    size_t id_size;    /* 4 or 8, once the header is read */
    GError *error;
};

/* Uses its own copy of the descriptor. */
void input_init(struct input *input, int fd);
void input_clear(struct input *input);
void input_rewind(struct input *input);

/* Whether so many more bytes exist. Their absence is no failure. */
bool input_has(struct input *input, size_t size);
void input_skip(struct input *input, uint64_t size);

void input_fail(struct input *input, const char *format, ...) G_GNUC_PRINTF(2, 3);
void input_fail_truncated(struct input *input);
void input_fail_damaged(struct input *input, const char *what);

/* Valid until the next read. NULL on failure. */
static inline const uint8_t *input_take(struct input *input, size_t size)
{
    if ((size_t)(input->end - input->next) < size && !input_has(input, size))
        input_fail_truncated(input);
    if (input->error)
        return NULL;
    input->next += size;
    input->position += size;
    return input->next - size;
}

/* Of 1 to 8 bytes. */
static inline uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;

    memcpy(&value, bytes, size);
    return GUINT64_FROM_BE(value) >> (64 - 8 * size);
}
