#include "hotspot/varint.h"

/* The top 64 byte values say that another byte follows, which weighs 64 times as much. */
enum {
    CONTINUATION_BITS = 6,
    FIRST_CONTINUED_BYTE = 256 - (1 << CONTINUATION_BITS),
    LONGEST_BYTES = 5,
};

uint8_t varint_byte(struct varints *stream)
{
    if (stream->next < stream->end)
        return *stream->next++;
    stream->overrun = true;
    return 0;
}

uint32_t varint_unsigned(struct varints *stream)
{
    uint32_t sum = 0;

    for (int i = 0; i < LONGEST_BYTES; i++) {
        uint32_t byte = varint_byte(stream);

        sum += (byte - stream->excluded) << (i * CONTINUATION_BITS);
        if (byte < FIRST_CONTINUED_BYTE)
            break;
    }
    return stream->overrun ? 0 : sum;
}

int32_t varint_signed(struct varints *stream)
{
    uint32_t zigzag = varint_unsigned(stream);

    return (int32_t)((zigzag >> 1) ^ -(zigzag & 1));
}
