#include "output/pprof/gzip.h"

#include <glib.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WRAPPER = 16
};

void gzip_write(FILE *out, const void *data, size_t size)
{
    z_stream stream = {.next_in = data, .avail_in = size};

    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    stream.avail_out = deflateBound(&stream, size);

    g_autofree Bytef *packed = g_malloc(stream.avail_out);

    stream.next_out = packed;
    deflate(&stream, Z_FINISH);
    fwrite(packed, 1, stream.total_out, out);
    deflateEnd(&stream);
}
