#include "openj9/lines.h"

#include "base/names.h"

struct line_step {
    uint32_t index;
    int32_t line;
    size_t bytes; /* 0 if it is damaged */
};

static int32_t with_sign(uint32_t value, int bits)
{
    uint32_t sign = 1U << (bits - 1);

    return (int32_t)((value & (2 * sign - 1)) ^ sign) - (int32_t)sign;
}

/* The leading ones of the first byte tell the form. */
static struct line_step read_step(const uint8_t *at, size_t left)
{
    if (left >= 1 && at[0] < 0x80)
        return (struct line_step){at[0] >> 2, at[0] & 3, 1};
    if (left >= 2 && at[0] < 0xc0)
        return (struct line_step){at[0] >> 1 & 0x1f, with_sign(at[0] << 8 | at[1], 9), 2};
    if (left >= 3 && at[0] < 0xe0) {
        uint32_t packed = at[0] << 16 | at[2] << 8 | at[1];

        return (struct line_step){packed >> 14 & 0x7f, with_sign(packed, 14), 3};
    }
    if (left >= 5 && at[0] < 0xf0)
        return (struct line_step){at[2] << 8 | at[1], at[4] << 8 | at[3], 5};
    return (struct line_step){0};
}

/* Both numbers have 16 bits, and a step may go round. */
int lines_find(const uint8_t *table, size_t bytes, uint32_t count, uint32_t index)
{
    uint16_t at_index = 0, at_line = 0;
    int line = LINE_UNKNOWN;

    for (size_t done = 0; count--;) {
        struct line_step step = read_step(table + done, bytes - done);

        if (!step.bytes)
            return LINE_UNKNOWN;
        done += step.bytes;
        at_index += step.index;
        at_line += step.line;
        if (index < at_index)
            break;
        line = at_line;
    }
    return line;
}
