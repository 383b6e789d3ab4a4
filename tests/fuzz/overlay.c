#include "overlay.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "fuzzer.h"
#include "hotspot/gc/collector.h"
#include "target/thread_sample.h"

enum {
    PATCH_LIMIT = 64,
    BLOCK_BYTES = 1024,
    PLACE_STRIDE = 7919, /* spreads the few numbers over the many places of a heap */
    CACHED_PAGE_LIMIT = 8192,
    FIRST_HEAP_PLACE = 0xc000,
    PLACE_BYTES_LIMIT = 256, /* of a long read, only the start */
};

enum change {
    SET,
    ADD,
    FLIP_BIT,
    COPY_OTHER, /* these two make cycles, and confuse types */
    POINT_AT_OTHER,
    CHANGE_COUNT
};

struct __attribute__((packed)) order {
    uint16_t place;
    uint8_t change, size_shift;
    uint64_t operand;
};

struct patch {
    uint64_t address, value, bytes;
};

struct subject {
    struct jvm *jvm;
    GHashTable *pages;            /* address -> bytes, or NULL if it is unreadable */
    GArray *places, *heap_places; /* addresses; apart, as those in the heap would outnumber the rest */
};

static GArray *subjects;
static struct subject *subject;
static GHashTable *places_seen; /* only while they are being recorded */
static struct patch patches[PATCH_LIMIT];
static size_t patch_count;

static bool read_really(pid_t pid, uint64_t address, void *into, size_t size)
{
    struct iovec local = {into, size}, remote = {(void *)address, size};

    return syscall(SYS_process_vm_readv, pid, &local, 1UL, &remote, 1UL, 0UL) == (long)size;
}

static const uint8_t *page_at(uint64_t address)
{
    gpointer page;

    if (g_hash_table_lookup_extended(subject->pages, (gpointer)address, NULL, &page))
        return page;
    if (g_hash_table_size(subject->pages) == CACHED_PAGE_LIMIT)
        g_hash_table_remove_all(subject->pages);
    page = g_malloc(PAGE_SIZE);
    if (!read_really(process_pid(subject->jvm->process), address, page, PAGE_SIZE))
        g_clear_pointer(&page, g_free);
    g_hash_table_insert(subject->pages, (gpointer)address, page);
    return page;
}

static bool read_unpatched(uint64_t address, void *into, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        uint64_t offset = (address + done) % PAGE_SIZE;
        const uint8_t *page = page_at(address + done - offset);

        if (!page)
            return false;
        piece = MIN(size - done, PAGE_SIZE - offset);
        memcpy((uint8_t *)into + done, page + offset, piece);
    }
    return true;
}

/* Of a C string, only its start. Of a block of the heap, the words that are in use. */
static void note_places(uint64_t address, const uint8_t *bytes, size_t size)
{
    bool is_block = size >= BLOCK_BYTES && address % BLOCK_BYTES == 0;
    size_t step = is_block ? sizeof(uint32_t) : WORD;

    if (!is_block)
        size = MIN(size, size > WORD && g_ascii_isalpha(bytes[1]) && g_ascii_isalpha(bytes[2])
                             ? 1
                             : PLACE_BYTES_LIMIT);
    for (size_t i = 0; i < size; i += step) {
        if ((!is_block || bytes[i]) && g_hash_table_add(places_seen, (gpointer)(address + i)))
            g_array_append_vals(is_block ? subject->heap_places : subject->places, &(uint64_t){address + i},
                                1);
    }
}

static ssize_t read_piece(pid_t pid, const struct iovec *local, const struct iovec *remote)
{
    uint64_t address = (uint64_t)remote->iov_base, size = remote->iov_len;
    uint8_t *into = local->iov_base;

    if (!subject)
        return read_really(pid, address, into, size) ? (ssize_t)size : -1;
    errno = EFAULT;
    if (!read_unpatched(address, into, size))
        return -1;
    if (places_seen)
        note_places(address, into, size);
    for (const struct patch *patch = patches; patch < patches + patch_count; patch++) {
        if (patch->address + patch->bytes <= address || patch->address >= address + size)
            continue;
        for (uint64_t i = 0; i < patch->bytes; i++) {
            if (patch->address + i - address < size)
                into[patch->address + i - address] = patch->value >> (CHAR_BIT * i);
        }
    }
    return (ssize_t)size;
}

ssize_t __wrap_process_vm_readv(pid_t pid, const struct iovec *local, G_GNUC_UNUSED unsigned long locals,
                                const struct iovec *remote, unsigned long remotes,
                                G_GNUC_UNUSED unsigned long flags)
{
    ssize_t done = 0;

    for (unsigned long i = 0; i < remotes; i++) {
        if (read_piece(pid, &local[i], &remote[i]) < 0)
            return done ?: -1;
        done += (ssize_t)remote[i].iov_len;
    }
    return done;
}

/* A stopped thread never gives a sample, and waiting for one is slow. */
bool __wrap_thread_sample_take(G_GNUC_UNUSED const struct process *process, G_GNUC_UNUSED pid_t inner_tid,
                               G_GNUC_UNUSED int timeout_ms, G_GNUC_UNUSED struct thread_sample *sample)
{
    return false;
}

static uint64_t place(uint16_t number)
{
    const GArray *places =
        number >= FIRST_HEAP_PLACE && subject->heap_places->len ? subject->heap_places : subject->places;

    return g_array_index(places, uint64_t,
                         (uint64_t)number * (places->len > UINT16_MAX ? PLACE_STRIDE : 1) % places->len);
}

static uint64_t word_at(uint64_t address)
{
    uint64_t word;

    return read_unpatched(address, &word, sizeof(word)) ? word : 0;
}

static struct patch patch_for(struct order order)
{
    struct patch patch = {place(order.place), order.operand, 1 << order.size_shift % 4};

    switch (order.change % CHANGE_COUNT) {
    case ADD:
        return (struct patch){patch.address, word_at(patch.address) + (int8_t)order.operand, patch.bytes};
    case FLIP_BIT:
        return (struct patch){patch.address, word_at(patch.address) ^ 1ULL << order.operand % 64, WORD};
    case COPY_OTHER:
        return (struct patch){patch.address, word_at(place(order.place + (int8_t)order.operand)),
                              MAX(patch.bytes, sizeof(uint32_t))};
    case POINT_AT_OTHER:
        return (struct patch){patch.address, place(order.operand), WORD};
    default:
        return patch;
    }
}

static bool read_subject(void)
{
    struct jvm copy = *subject->jvm;
    bool is_read = overlay_read(&copy);

    g_free(vm_take_missing(subject->jvm->vm));
    return is_read;
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    g_auto(GStrv) pids = g_strsplit(fuzzer_setting("FUZZ_PIDS"), " ", 0);

    subjects = g_array_new(false, false, sizeof(struct subject));
    for (char **pid = pids; *pid; pid++) {
        GError *error = NULL;
        struct process *process = process_open((pid_t)g_ascii_strtoll(*pid, NULL, 10), &error);
        struct subject next = {
            process ? jvm_peek(process, &error) : NULL, g_hash_table_new_full(NULL, NULL, NULL, g_free),
            g_array_new(false, false, sizeof(uint64_t)), g_array_new(false, false, sizeof(uint64_t))};

        if (!next.jvm || !jvm_read_layout(next.jvm, true, NULL, &error)) {
            g_printerr("%s\n", error->message);
            abort();
        }
        collector_read(next.jvm);
        subject = &next;
        places_seen = g_hash_table_new(NULL, NULL);
        g_assert_true(read_subject());
        g_clear_pointer(&places_seen, g_hash_table_unref);
        subject = NULL;
        g_printerr("Java %s: %u places to patch\n", next.jvm->version, next.places->len);
        g_array_append_val(subjects, next);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    subject = &g_array_index(subjects, struct subject, data[0] % subjects->len);
    patch_count = MIN((size - 1) / sizeof(struct order), PATCH_LIMIT);
    for (size_t i = 0; i < patch_count; i++)
        patches[i] = patch_for(((const struct order *)(data + 1))[i]);
    read_subject();
    return 0;
}
