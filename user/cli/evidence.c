#include "cli/evidence.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "capture/schema.h"

#define SQLITE_MAGIC "SQLite format 3"
#define HPROF_MAGIC "JAVA PROFILE "

enum {
    APPLICATION_ID_AT = 68,
    HEAD_BYTES = APPLICATION_ID_AT + sizeof(uint32_t),
    PACKED_HEAD_BYTES = 4096,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    FINGERPRINTED_BYTES = 1 << 16, /* holds the JVM's pid and the trace's start and duration */
};

static const char *evidence_by_head(const uint8_t *head)
{
    uint32_t application_id = GUINT32_TO_BE(CAPTURE_APPLICATION_ID);

    if (memcmp(head, SQLITE_MAGIC, sizeof(SQLITE_MAGIC)) == 0 &&
        memcmp(head + APPLICATION_ID_AT, &application_id, sizeof(application_id)) == 0)
        return "a capture";
    return memcmp(head, HPROF_MAGIC, strlen(HPROF_MAGIC)) == 0 ? "a heap dump" : NULL;
}

const char *evidence_in(int fd)
{
    uint8_t head[PACKED_HEAD_BYTES] = {0}, unpacked[HEAD_BYTES] = {0};
    ssize_t size = pread(fd, head, sizeof(head), 0);
    z_stream gzip = {
        .next_in = head, .avail_in = MAX(size, 0), .next_out = unpacked, .avail_out = sizeof(unpacked)};

    if (inflateInit2(&gzip, GZIP_WINDOW_BITS) == Z_OK) {
        inflate(&gzip, Z_SYNC_FLUSH);
        inflateEnd(&gzip);
    }
    return evidence_by_head(head) ?: evidence_by_head(unpacked);
}

uint64_t evidence_fingerprint(int fd)
{
    g_autofree uint8_t *head = g_malloc(FINGERPRINTED_BYTES);
    ssize_t size = pread(fd, head, FINGERPRINTED_BYTES, 0);
    struct stat status = {0};

    fstat(fd, &status);
    return (uint64_t)status.st_size << 33 | crc32(0, head, MAX(size, 0)) << 1 | 1;
}
