/* HotSpot's compressed integers (UNSIGNED5), read from a bounded copy of untrusted bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct varints {
    const uint8_t *next, *end;
    uint32_t excluded; /* how many of the lowest byte values the encoding avoids */
    bool overrun;      /* then every read gives 0 */
};

uint8_t varint_byte(struct varints *stream);
uint32_t varint_unsigned(struct varints *stream);
int32_t varint_signed(struct varints *stream);
