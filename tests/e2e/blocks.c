/* The native methods of workloads.Natives. A JNI long is an int64_t, so they need no header of the JDK's. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum way {
    BY_MALLOC,
    BY_CALLOC,
    BY_REALLOC,
    BY_MEMALIGN,
};

enum {
    ALIGNMENT = 64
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
