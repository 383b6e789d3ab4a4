#include "trace/handles.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "trace/budget/crews.h"

enum {
    BATCH = 4096
};

struct handles *handles_new(const struct probes *probes)
{
    struct handles *handles = g_new(struct handles, 1);

    *handles = (struct handles){probes, g_array_new(FALSE, FALSE, sizeof(struct handle_key)),
                                g_array_new(FALSE, FALSE, sizeof(struct handle)), 0};
    return handles;
}

void handles_free(struct handles *handles)
{
    if (!handles)
        return;
    g_array_unref(handles->keys);
    g_array_unref(handles->values);
    g_free(handles);
}

void handles_refresh(struct handles *handles)
{
    uint64_t changes = handles->probes->state->handle_changes, bucket = 0;
    guint length = 0;
    int status = 0;

    if (changes == handles->changes)
        return;
    handles->changes = changes;
    while (status == 0) {
        uint32_t count = BATCH;

        g_array_set_size(handles->keys, length + BATCH);
        g_array_set_size(handles->values, length + BATCH);
        status = bpf_map_lookup_batch(handles->probes->handles_fd, &bucket, &bucket,
                                      &g_array_index(handles->keys, struct handle_key, length),
                                      &g_array_index(handles->values, struct handle, length), &count, NULL);
        if (status == 0 || status == -ENOENT)
            length += count;
    }
    g_array_set_size(handles->keys, length);
    g_array_set_size(handles->values, length);
}

static bool is_abandoned(const struct handles *handles, const struct handle_key *key,
                         const struct handle *handle)
{
    enum crew crew = releases_of(key->space % HANDLE_SPACES);

    return crew_is_resting(handles->probes->state, crew) ||
           handle->shift != handles->probes->state->budget.meters[crew].shift;
}

bool handles_take(struct handles *handles, guint index, struct handle *handle)
{
    const struct handle_key *key = &g_array_index(handles->keys, struct handle_key, index);
    int table = handles->probes->handles_fd;

    __atomic_fetch_add(&handles->probes->state->handle_changes, 1, __ATOMIC_SEQ_CST);
    return bpf_map_lookup_elem(table, key, handle) == 0 &&
           handle->id == g_array_index(handles->values, struct handle, index).id &&
           bpf_map_lookup_and_delete_elem(table, key, handle) == 0;
}

void handles_take_abandoned(struct handles *handles,
                            void (*take)(void *context, struct handle_key key, const struct handle *handle),
                            void *context)
{
    for (guint i = handles->keys->len; i-- > 0;) {
        struct handle_key key = g_array_index(handles->keys, struct handle_key, i);
        struct handle handle = g_array_index(handles->values, struct handle, i);

        if (!is_abandoned(handles, &key, &handle))
            continue;
        /* A probe may have retired it since it was copied. */
        if (bpf_map_lookup_and_delete_elem(handles->probes->handles_fd, &key, &handle) == 0)
            take(context, key, &handle);
        g_array_remove_index_fast(handles->keys, i);
        g_array_remove_index_fast(handles->values, i);
    }
}
