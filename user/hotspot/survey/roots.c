/* The classes, threads and handles from which a running JVM's objects are reachable. */
#include "base/clock.h"
#include "hotspot/survey/parts.h"
#include "hotspot/threads.h"

enum {
    BLOCK_SLOTS = 64,
    HANDLE_BLOCK_SLOTS = 32,
    MOST_BLOCKS = 1 << 20,
    NAME_BYTES = 64,
    MOST_STORAGES = 32,
    SEARCHED_BYTES = 1 << 20, /* on each side of JNIHandles::_global_handles */
    PAGE_BYTES = 4096,
    THREAD_COPY_NS = 100 * 1000, /* for which a copy may serve a thread's neighbours too */
};

/* The beginnings of OopStorage, its ActiveArray and its Block, which are not exported. */
struct storage {
    uint64_t name, array;
};

struct storage_array {
    uint64_t room, count, users;
};

struct storage_block {
    uint64_t slots[BLOCK_SLOTS];
    uint64_t in_use;
};

/* JNIHandleBlock. The blocks of an outer frame of local references hang from the first of the inner one. */
struct handle_block {
    uint64_t slots[HANDLE_BLOCK_SLOTS];
    int32_t count;
    uint64_t next, last, outer;
};

static uint64_t jni_globals(struct live_heap *live)
{
    return vm_static(live->jvm->vm, "JNIHandles::_global_handles", WORD);
}

static bool has_storages(const struct live_heap *live)
{
    return vm_has(live->jvm->vm, "OopStorage");
}

static bool read_storage_name(const struct live_heap *live, uint64_t storage, char name[NAME_BYTES])
{
    return process_read_string(live->jvm->process, jvm_word(live->jvm, storage), name, NAME_BYTES) &&
           g_ascii_isalpha(*name) && strchr(name, ' ');
}

/* OopStorageSet has the strong ones first, of which JNI's is one. */
static bool take_storages_around(struct live_heap *live, uint64_t place)
{
    char name[NAME_BYTES];
    bool has_weak = false;

    for (int i = 0; i < MOST_STORAGES && read_storage_name(live, jvm_word(live->jvm, place - WORD), name) &&
                    !strstr(name, "Weak");
         i++)
        place -= WORD;
    for (int i = 0;
         i < MOST_STORAGES && !has_weak && read_storage_name(live, jvm_word(live->jvm, place), name);
         i++, place += WORD) {
        has_weak = strstr(name, "Weak");
        if (!has_weak)
            g_array_append_vals(live->storages, &(uint64_t){jvm_word(live->jvm, place)}, 1);
    }
    if (!has_weak || live->storages->len < 2)
        g_array_set_size(live->storages, 0);
    return live->storages->len;
}

void roots_read_layout(struct live_heap *live)
{
    uint64_t variable = vm_static_address(live->jvm->vm, "JNIHandles::_global_handles"),
             jni = jni_globals(live);
    uint64_t words[PAGE_BYTES / WORD];
    int tries = 0;

    live->storages = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t page = variable / PAGE_BYTES * PAGE_BYTES - SEARCHED_BYTES;
         has_storages(live) && page < variable + SEARCHED_BYTES && tries < MOST_STORAGES;
         page += PAGE_BYTES) {
        for (guint i = 0; (i || jvm_read(live->jvm, page, words, sizeof(words))) && i < G_N_ELEMENTS(words);
             i++) {
            if (words[i] == jni && page + (uint64_t)i * WORD != variable && tries++ < MOST_STORAGES &&
                take_storages_around(live, page + (uint64_t)i * WORD))
                return;
        }
    }
}

static void offer_storage(struct live_heap *live, struct marker *marker, uint64_t address,
                          enum root_kind kind)
{
    struct storage storage = {0};
    struct storage_array array = {0};
    struct storage_block block;

    jvm_read(live->jvm, address, &storage, sizeof(storage));
    jvm_read(live->jvm, storage.array, &array, sizeof(array));
    for (uint64_t i = 0; array.count <= array.room && i < MIN(array.count, MOST_BLOCKS); i++) {
        if (!jvm_read(live->jvm, jvm_word(live->jvm, storage.array + sizeof(array) + i * WORD), &block,
                      sizeof(block)))
            return;
        for (int slot = 0; slot < BLOCK_SLOTS; slot++) {
            if (block.in_use >> slot & 1)
                marker_offer(marker, &(struct root){.kind = kind}, live_resolve(live, block.slots[slot]));
        }
    }
}

/* A free slot holds a link to the next, and a thread may be using its own right now. */
static void offer_handle_blocks(struct live_heap *live, struct marker *marker, uint64_t first,
                                enum root_kind kind, uint64_t thread_object)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct handle_block block;
    uint64_t outer = 0;

    for (uint64_t at = first; at && g_hash_table_size(seen) < MOST_BLOCKS &&
                              g_hash_table_add(seen, GSIZE_TO_POINTER(at)) &&
                              heap_read(live->heap, at, &block, sizeof(block));) {
        for (int slot = 0; slot < MIN(block.count, HANDLE_BLOCK_SLOTS); slot++) {
            uint64_t readings[READING_LIMIT];
            struct root root;

            for (size_t i = heap_readings(live->heap, block.slots[slot], readings); i--;) {
                if (!marker_has_marked(marker, readings[i]) && live_identify(live, readings[i]) &&
                    locals_root(live, kind, thread_object, &root))
                    marker_offer(marker, &root, readings[i]);
            }
        }
        outer = at == first ? block.outer : outer;
        if (block.count == HANDLE_BLOCK_SLOTS && block.next)
            at = block.next;
        else
            at = first = thread_object ? outer : 0;
    }
}

/* They are among the oldest. False if it was disturbed. */
static bool find_built_in_loaders(struct live_heap *live)
{
    struct class_roll *roll = &live->klasses.roll;

    while (roll->doubtful->len && roll->built_in_unfound) {
        struct loader *oldest = roll->doubtful->pdata[roll->doubtful->len - 1];
        const struct klass *klass = live_identify(live, live_load(live, oldest->slot));

        if (live->blocks.is_disturbed)
            return false;
        oldest->is_built_in = klass && is_built_in_loader(klass->name);
        roll->built_in_unfound -= oldest->is_built_in;
        g_ptr_array_remove_index(roll->doubtful, roll->doubtful->len - 1);
    }
    return true;
}

static void offer_classes(struct live_heap *live, struct marker *marker)
{
    const GPtrArray *built_in = find_built_in_loaders(live) ? klasses_built_in(&live->klasses) : NULL;

    for (guint i = 0; built_in && i < built_in->len && !live->blocks.is_disturbed; i++)
        marker_offer(marker, &(struct root){.kind = ROOT_CLASS},
                     live_load(live, ((const struct klass *)built_in->pdata[i])->mirror_slot));
}

static uint64_t object_of(struct live_heap *live, uint64_t thread, uint32_t field)
{
    return live_load(live, live->jvm->threads.java_object_is_handle
                               ? jvm_word(&live->of_thread, thread + field)
                               : thread + field);
}

static void offer_thread(struct live_heap *live, struct marker *marker, uint64_t object)
{
    struct root root;

    if (!marker_has_marked(marker, object) && live_identify(live, object) &&
        locals_root(live, ROOT_THREAD, object, &root))
        marker_offer(marker, &root, object);
}

static void offer_of_threads(struct live_heap *live, struct marker *marker, enum tier tier)
{
    const struct thread_layout *layout = &live->jvm->threads;
    uint32_t handles = vm_offset(live->jvm->vm, "JavaThread::_active_handles|Thread::_active_handles");
    g_autoptr(GArray) threads = thread_list(live->jvm);
    uint64_t copied_ns = 0;

    for (guint i = 0; i < threads->len && !live->blocks.is_disturbed; i++) {
        uint64_t thread = g_array_index(threads, uint64_t, i), own, mounted;

        if (now_ns() > copied_ns + THREAD_COPY_NS) {
            copies_forget(live->of_thread.copies);
            copied_ns = now_ns();
        }
        own = object_of(live, thread, layout->java_object);
        mounted = object_of(live, thread, layout->mounted_object) ?: own;
        if (tier == TIER_STATICS) {
            offer_thread(live, marker, own);
            offer_thread(live, marker, mounted);
        } else if (own) {
            locals_offer(live->locals, marker, thread, mounted);
            offer_handle_blocks(live, marker, jvm_word(&live->of_thread, thread + handles), ROOT_JNI_LOCAL,
                                mounted);
        }
    }
}

void roots_offer(struct feeder *feeder, struct marker *marker, enum tier tier)
{
    struct live_heap *live = live_heap_of(feeder);

    blocks_renew(&live->blocks);
    heap_forget(live->heap);
    if (tier == TIER_STATICS || tier == TIER_LOCALS)
        offer_of_threads(live, marker, tier);
    if (tier == TIER_STATICS)
        offer_classes(live, marker);
    if (tier == TIER_GLOBALS && has_storages(live))
        offer_storage(live, marker, jni_globals(live), ROOT_GLOBAL);
    else if (tier == TIER_GLOBALS)
        offer_handle_blocks(live, marker, jni_globals(live), ROOT_GLOBAL, 0);
    for (guint i = 0; tier == TIER_JVM && i < live->storages->len; i++)
        offer_storage(live, marker, g_array_index(live->storages, uint64_t, i), ROOT_JVM);
}
