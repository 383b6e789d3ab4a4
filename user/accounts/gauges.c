#include "accounts/gauges.h"

#include "accounts/parts.h"
#include "base/clock.h"
#include "runtime/residence.h"
#include "target/descriptors.h"
#include "target/limits.h"
#include "target/proc_status.h"

#define LIMITS_INTERVAL_S 60.0
#define CALM_PART 0.025        /* of its share, while the process reaches no new height */
#define NOTICEABLE_SHARE 0.002 /* of its resident memory */
#define DELAY_WEIGHT 2         /* the JVM's time against ours */

enum {
    BUFFER_ATTEMPTS = 50,
    ATTEMPT_INTERVAL_US = 2000,
};

/* What the kernel tells at once. The JVM maps memory for its new classes, so while these stand, all else
 * does. */
struct outline {
    uint64_t threads, mapped_kb, data_kb, resident_kb;
    uint64_t examined_id;
};

struct gauges {
    struct runtime *runtime;
    struct names *names;
    struct gauge_reading latest;
    struct limits limits;
    struct outline outline, highest; /* as of `residence` */
    struct residence residence;
    struct class_listing listing;
    struct direct_buffers buffers;
    double limits_due_s, buffer_search_due_s;
    guint classes_searched;
    double mapped_at_s, mapping_took_s, parts_at_s, parts_took_s;
    bool had_used_unsafe;
};

struct gauges *gauges_new(struct runtime *runtime, struct names *names)
{
    struct gauges *gauges = g_new0(struct gauges, 1);

    gauges->runtime = runtime;
    gauges->names = names;
    gauges->latest.metaspace_limit = runtime->metaspace_limit;
    return gauges;
}

void gauges_free(struct gauges *gauges)
{
    if (!gauges)
        return;
    loaded_clear(&gauges->listing.loaded);
    g_clear_pointer(&gauges->latest.parts, g_array_unref);
    g_free(gauges);
}

static double spent_s(void)
{
    return thread_cpu_s() + DELAY_WEIGHT * process_delay_caused_s();
}

static struct outline read_outline(const struct process *process, uint64_t examined_id)
{
    g_autofree char *status = proc_thread_file(process_pid(process), process_pid(process), "status");

    return (struct outline){proc_number_after(status, "\nThreads:"), proc_number_after(status, "\nVmSize:"),
                            proc_number_after(status, "\nVmData:"), proc_number_after(status, "\nVmRSS:"),
                            examined_id};
}

static bool may_have_other_classes(const struct outline *then, const struct outline *now)
{
    return then->mapped_kb != now->mapped_kb || then->data_kb != now->data_kb ||
           then->examined_id != now->examined_id;
}

static bool has_changed(const struct outline *then, const struct outline *now)
{
    return may_have_other_classes(then, now) || ABS((double)now->resident_kb - (double)then->resident_kb) >
                                                    NOTICEABLE_SHARE * (double)then->resident_kb;
}

static double rise_kb(uint64_t now, uint64_t highest, double unnoticed_share)
{
    return (double)now - (1 + unnoticed_share) * (double)highest;
}

static double earned_part(const struct outline *now, const struct outline *highest, double steep_rise)
{
    double most_kb =
        MAX(MAX(rise_kb(now->mapped_kb, highest->mapped_kb, 0), rise_kb(now->data_kb, highest->data_kb, 0)),
            rise_kb(now->resident_kb, highest->resident_kb, NOTICEABLE_SHARE));

    return CLAMP(most_kb / MAX(steep_rise * (double)now->resident_kb, 1), CALM_PART, 1);
}

static bool list_classes(struct gauges *gauges, const struct outline *outline)
{
    double began_s = now_s();
    struct loaded loaded;

    if (!may_have_other_classes(&gauges->outline, outline))
        return true;
    if (!gauges->runtime->kind->list_loaded(gauges->runtime, &loaded) ||
        !process_is_alive(gauges->runtime->process)) {
        loaded_clear(&loaded);
        return false;
    }
    loaded_clear(&gauges->listing.loaded);
    gauges->listing = (struct class_listing){loaded, began_s, outline->examined_id};
    return true;
}

/* Returns whether the figures are now current. */
static bool map_memory(struct gauges *gauges, const struct outline *outline, struct gauging gauging)
{
    double began_s = now_s(), began_spent_s = spent_s();
    double core_share = gauging.core_share * earned_part(outline, &gauges->highest, gauging.steep_rise);
    struct residence residence = {0};

    if (!has_changed(&gauges->outline, outline))
        return true;
    if (gauging.core_share < 1 && began_s < gauges->mapped_at_s + gauges->mapping_took_s / core_share)
        return false;
    if (list_classes(gauges, outline))
        residence = residence_read(gauges->runtime, &gauges->listing.loaded);
    gauges->mapping_took_s = spent_s() - began_spent_s;
    gauges->mapped_at_s = began_s;
    if (!residence.mappings || !process_is_alive(gauges->runtime->process))
        return false;
    gauges->residence = residence;
    gauges->outline = *outline;
    gauges->highest = (struct outline){.mapped_kb = MAX(gauges->highest.mapped_kb, outline->mapped_kb),
                                       .data_kb = MAX(gauges->highest.data_kb, outline->data_kb),
                                       .resident_kb = MAX(gauges->highest.resident_kb, outline->resident_kb)};
    return true;
}

/* Finding the JDK's account takes a read for each class, so it is sought only when it may have come. */
static bool seeks_buffers(struct gauges *gauges, struct gauging gauging)
{
    guint classes = gauges->latest.accounts[ACCOUNT_CLASSES].used;

    if (gauging.has_used_unsafe == gauges->had_used_unsafe && gauges->buffer_search_due_s &&
        (classes == gauges->classes_searched || now_s() < gauges->buffer_search_due_s))
        return false;
    gauges->had_used_unsafe = gauging.has_used_unsafe;
    gauges->classes_searched = classes;
    gauges->buffer_search_due_s = now_s() + gauges->mapping_took_s / gauging.core_share / CALM_PART;
    return true;
}

static void read_direct_buffers(struct gauges *gauges)
{
    struct direct_buffers buffers = gauges->buffers;

    for (int i = 0; i < BUFFER_ATTEMPTS; i++, g_usleep(ATTEMPT_INTERVAL_US)) {
        struct heap_activity before = gauges->runtime->kind->heap_activity(gauges->runtime), after;

        if (before.has_ended)
            return;
        if (before.in_pause)
            continue;
        gauges->runtime->kind->forget_heap(gauges->runtime);
        gauges->runtime->kind->read_direct_buffers(gauges->runtime, &buffers);
        after = gauges->runtime->kind->heap_activity(gauges->runtime);
        if (!after.has_ended && !after.in_pause && after.collections == before.collections) {
            gauges->buffers = buffers;
            return;
        }
    }
}

/* A direct buffer is cleared when it is made, and so is resident. */
static void take_residence(struct gauge_reading *reading, const struct gauges *gauges)
{
    uint64_t *memory = memcpy(reading->memory, gauges->residence.bytes, sizeof(reading->memory));
    struct allowance *accounts = reading->accounts;

    memory[MEMORY_DIRECT] = MIN(gauges->buffers.capacity, memory[MEMORY_REST]);
    memory[MEMORY_REST] -= memory[MEMORY_DIRECT];
    accounts[ACCOUNT_PROCESS_MEMORY] = (struct allowance){0, gauges->limits.memory_bytes};
    for (enum memory_part part = 0; part < MEMORY_PARTS; part++)
        accounts[ACCOUNT_PROCESS_MEMORY].used += memory[part];
    accounts[ACCOUNT_NATIVE_MEMORY].used = memory[MEMORY_REST];
    accounts[ACCOUNT_MAPPINGS] = (struct allowance){gauges->residence.mappings, gauges->limits.mappings};
    accounts[ACCOUNT_CLASSES].used = g_hash_table_size(gauges->listing.loaded.classes);
    reading->metaspace_mappings = gauges->residence.metaspace_mappings;
    reading->loaders = g_hash_table_size(gauges->listing.loaded.loaders);
}

static void read_parts(struct gauges *gauges, double core_share)
{
    double began_spent_s = spent_s();
    g_autoptr(GArray) parts = NULL;

    if (now_s() < gauges->parts_at_s + gauges->parts_took_s / core_share)
        return;
    parts = parts_read(gauges->runtime, gauges->names);
    gauges->parts_at_s = now_s();
    gauges->parts_took_s = spent_s() - began_spent_s;
    if (process_is_alive(gauges->runtime->process)) {
        g_clear_pointer(&gauges->latest.parts, g_array_unref);
        gauges->latest.parts = g_steal_pointer(&parts);
    }
}

struct gauge_reading gauges_read(struct gauges *gauges, struct gauging gauging)
{
    const struct process *process = gauges->runtime->process;
    struct gauge_reading *latest = &gauges->latest;
    struct limits limits = now_s() >= gauges->limits_due_s ? limits_of(process) : gauges->limits;
    struct outline outline = read_outline(process, gauging.examined_id);
    uint64_t descriptors = descriptors_count(process);

    latest->is_mapped_anew = false;
    if (outline.resident_kb && descriptors && process_is_alive(process)) {
        if (now_s() >= gauges->limits_due_s)
            gauges->limits_due_s = now_s() + LIMITS_INTERVAL_S;
        gauges->limits = limits;
        if (gauges->runtime->heap_high && (gauges->buffers.klass || seeks_buffers(gauges, gauging)))
            read_direct_buffers(gauges);
        latest->accounts[ACCOUNT_DIRECT_MEMORY] =
            (struct allowance){gauges->buffers.capacity, gauges->buffers.limit};
        latest->accounts[ACCOUNT_DESCRIPTORS] = (struct allowance){descriptors, limits.descriptors};
        latest->accounts[ACCOUNT_THREADS] = (struct allowance){outline.threads, limits.threads};
        latest->is_mapped_anew = map_memory(gauges, &outline, gauging);
        if (latest->is_mapped_anew)
            take_residence(latest, gauges);
        if (gauging.wants_parts)
            read_parts(gauges, gauging.core_share < 1 ? gauging.core_share * CALM_PART : 1);
    }
    if (latest->parts)
        g_array_ref(latest->parts);
    return *latest;
}

const struct class_listing *gauges_loaded(const struct gauges *gauges)
{
    return &gauges->listing;
}
