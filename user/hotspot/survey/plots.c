/* Reads each collector's spaces, regions or pages. */
#include "hotspot/survey/spaces.h"

enum {
    REGION_BYTES_LIMIT = 512,
    /* JDK 8 exports neither the place of a region's type, which follows its index, nor these. */
    OLDEST_HUMONGOUS_MASK = 4,
    OLDEST_OLD_MASK = 8,
    OLDEST_LAST_TAG = 8,
    REGIONS_TRIED = 64,
    Z_PAGE_BYTES_LIMIT = 64,
    Z_LARGE_PAGE = 2,
};

static uint64_t bottom_of(const struct spaces *spaces, guint index)
{
    return spaces->terrain.areas->low + ((uint64_t)index << spaces->terrain.areas->shift);
}

static void note(struct spaces *spaces, guint index, struct plot now)
{
    struct plot *plot = &spaces->terrain.plots[index];

    now.top = now.top > bottom_of(spaces, index) ? MIN(now.top, bottom_of(spaces, index + 1)) : 0;
    if (!now.top && !plot->top)
        return;
    if (plot->top && (now.top < plot->top || now.identity != plot->identity)) {
        spaces->terrain.has_losses = true;
        plot->is_lost = true;
        plot->age = 0;
    }
    if (!plot->is_lost)
        plot->is_immobile = now.is_immobile;
    plot->top = now.top;
    plot->identity = now.identity;
    plot->age = !now.top ? 0 : now.age == AGE_UNTOLD ? plot->age : now.age;
}

/* The old one is the last. A plot in which a space begins is of no age, as young objects may lie below. */
static bool read_spaces(struct spaces *spaces)
{
    uint64_t bottoms[USED_TERMS], tops[USED_TERMS];

    for (int i = 0; i < USED_TERMS; i++) {
        bottoms[i] = jvm_word(spaces->jvm, spaces->gc.used[i].bottom);
        tops[i] = jvm_word(spaces->jvm, spaces->gc.used[i].top);
    }
    for (guint index = 0; index < spaces->terrain.areas->count; index++) {
        struct plot plot = {0};
        int overlapping = 0;

        for (int i = 0; i < USED_TERMS; i++) {
            if (bottoms[i] >= tops[i] || bottoms[i] >= bottom_of(spaces, index + 1) ||
                tops[i] <= bottom_of(spaces, index))
                continue;
            plot.top = MAX(plot.top, tops[i]);
            plot.age = !overlapping++ && i == USED_TERMS - 1 && bottoms[i] <= bottom_of(spaces, index)
                           ? AGE_OF_OLD
                           : 0;
        }
        note(spaces, index, plot);
    }
    return true;
}

static uint64_t *read_pointers(const struct spaces *spaces, uint64_t table)
{
    uint64_t *pointers = g_new(uint64_t, spaces->terrain.areas->count);

    if (!jvm_read(spaces->jvm, table, pointers, (size_t)spaces->terrain.areas->count * WORD))
        memset(pointers, 0, (size_t)spaces->terrain.areas->count * WORD);
    return pointers;
}

static uint64_t member(const uint8_t *bytes, uint32_t offset, size_t size)
{
    uint64_t value = 0;

    memcpy(&value, bytes + offset, size);
    return value;
}

static bool read_g1(struct spaces *spaces)
{
    g_autofree uint64_t *regions = read_pointers(spaces, spaces->gc.g1.regions);
    uint32_t bytes = MAX(spaces->gc.g1.region_top, spaces->region_type) + WORD;
    JVM_VIEW view = jvm_view(spaces->jvm);

    for (guint i = 0; i < spaces->terrain.areas->count; i++) {
        uint8_t region[REGION_BYTES_LIMIT];
        struct plot plot = {0};

        if (regions[i] && jvm_read(&view, regions[i], region, bytes)) {
            uint32_t type = member(region, spaces->region_type, sizeof(uint32_t));

            plot.top = member(region, spaces->gc.g1.region_top, WORD);
            plot.is_immobile = type & spaces->humongous_mask;
            plot.identity = type & (spaces->old_mask | spaces->humongous_mask);
            plot.age = plot.identity ? AGE_OF_OLD : 0;
        }
        note(spaces, i, plot);
    }
    return true;
}

/* Its regions lie one after another. */
static bool read_shenandoah(struct spaces *spaces)
{
    const struct shenandoah_layout *layout = &spaces->gc.shenandoah;
    uint64_t first = jvm_word(spaces->jvm, layout->regions);
    uint64_t stride = MIN(jvm_word(spaces->jvm, layout->regions + WORD) - first, REGION_BYTES_LIMIT);
    size_t bytes =
        (spaces->terrain.areas->count - 1) * stride + MAX(layout->region_top, layout->region_state) + WORD;
    g_autofree uint8_t *regions = g_malloc(bytes);
    bool is_calm = true;

    if (!jvm_read(spaces->jvm, first, regions, bytes))
        return false;
    for (guint i = 0; i < spaces->terrain.areas->count; i++) {
        uint32_t state = member(regions + i * stride, layout->region_state, sizeof(uint32_t)) % 32;
        bool is_collected = layout->collected_states >> state & 1;

        is_calm &= !is_collected;
        note(spaces, i,
             (struct plot){is_collected || state == spaces->trash_state
                               ? 0
                               : member(regions + i * stride, layout->region_top, WORD),
                           .age = AGE_UNTOLD, .is_immobile = spaces->humongous_states >> state & 1});
    }
    return is_calm;
}

static bool read_z_forwardings(struct spaces *spaces)
{
    const struct colour_layout *colours = &spaces->jvm->objects.colours;

    for (int generation = 0; generation < GENERATIONS && colours->forwardings[generation]; generation++) {
        g_autofree uint64_t *forwardings = read_pointers(spaces, colours->forwardings[generation]);

        for (guint i = 0; i < spaces->terrain.areas->count; i++) {
            bool is_forwarded = forwardings[i] || (generation && spaces->terrain.plots[i].is_forwarded);

            if (forwardings[i] &&
                jvm_uint(spaces->jvm, forwardings[i] + spaces->gc.z.forwarding_users, sizeof(int32_t)))
                return false;
            if (spaces->terrain.plots[i].is_forwarded != is_forwarded)
                spaces->terrain.plots[i].is_forwarded = is_forwarded;
        }
    }
    return true;
}

static struct plot read_z_page(const struct spaces *spaces, uint64_t address, uint32_t cycle)
{
    uint8_t page[Z_PAGE_BYTES_LIMIT];
    uint32_t born_in;

    if (!address || !jvm_read(spaces->jvm, address, page, sizeof(page)))
        return (struct plot){0};
    born_in = member(page, sizeof(uint32_t), sizeof(uint32_t));
    return (struct plot){
        .top = spaces->terrain.areas->low + member(page, spaces->gc.z.page_top, WORD),
        .identity = mix(address, born_in),
        .age = !spaces->gc.is_generational ? (int32_t)MIN(cycle - born_in, AGE_OF_OLD)
               : page[1] == GENERATION_OLD ? AGE_OF_OLD
                                           : 0,
        .is_immobile = page[0] == Z_LARGE_PAGE,
    };
}

static bool read_z(struct spaces *spaces)
{
    uint32_t cycle = jvm_uint(spaces->jvm, spaces->gc.z.cycle_at[GENERATION_YOUNG], sizeof(uint32_t));
    g_autofree uint64_t *pages = NULL;
    struct plot plot = {0};

    if (!read_z_forwardings(spaces))
        return false;
    pages = read_pointers(spaces, spaces->gc.z.pages);
    for (guint i = 0; i < spaces->terrain.areas->count; i++) {
        if (!i || pages[i] != pages[i - 1])
            plot = read_z_page(spaces, pages[i], cycle);
        note(spaces, i, plot);
    }
    return true;
}

/* Nothing is known to last, so the whole survey must fit between two collections. */
static bool read_unknown(struct spaces *spaces)
{
    for (guint i = 0; i < spaces->terrain.areas->count; i++)
        note(spaces, i, (struct plot){.top = UINT64_MAX});
    return true;
}

bool plots_read(struct spaces *spaces)
{
    static bool (*const READERS[])(struct spaces *) = {
        [COLLECTOR_SERIAL] = read_spaces,
        [COLLECTOR_PARALLEL] = read_spaces,
        [COLLECTOR_G1] = read_g1,
        [COLLECTOR_Z] = read_z,
        [COLLECTOR_SHENANDOAH] = read_shenandoah,
        [COLLECTOR_UNFOLLOWED] = read_unknown,
    };

    return READERS[spaces->gc.collector](spaces);
}

static uint32_t find_oldest_region_type(const struct spaces *spaces)
{
    const uint32_t type_after_index = 2 * sizeof(uint32_t); /* an allocation context lies between */
    g_autofree uint64_t *regions = read_pointers(spaces, spaces->gc.g1.regions);

    for (uint32_t at = 0; at < REGION_BYTES_LIMIT - 2 * WORD; at += sizeof(uint32_t)) {
        guint matches = 0, tried = 0;

        for (guint i = 0; i < spaces->terrain.areas->count && tried < REGIONS_TRIED && matches == tried;
             i++) {
            tried += regions[i] != 0;
            matches += regions[i] && jvm_uint(spaces->jvm, regions[i] + at, sizeof(uint32_t)) == i &&
                       jvm_uint(spaces->jvm, regions[i] + at + type_after_index, sizeof(uint32_t)) <=
                           OLDEST_LAST_TAG;
        }
        if (matches > 1 && matches == tried)
            return at + type_after_index;
    }
    return 0;
}

static void read_g1_layout(struct spaces *spaces, struct vmstructs *vm)
{
    if (vm_has(vm, "G1HeapRegion::_type|HeapRegion::_type")) {
        spaces->region_type = vm_offset(vm, "G1HeapRegion::_type|HeapRegion::_type");
        spaces->humongous_mask =
            vm_constant(vm, "G1HeapRegionType::HumongousMask|HeapRegionType::HumongousMask");
        spaces->old_mask = vm_constant(vm, "G1HeapRegionType::OldMask|HeapRegionType::OldMask");
        if (vm_has(vm, "HeapRegionType::ArchiveMask"))
            spaces->old_mask |= vm_constant(vm, "HeapRegionType::ArchiveMask");
    } else {
        spaces->region_type = find_oldest_region_type(spaces);
        spaces->humongous_mask = OLDEST_HUMONGOUS_MASK;
        spaces->old_mask = OLDEST_OLD_MASK;
    }
    vm_expect(vm,
              spaces->region_type &&
                  MAX(spaces->gc.g1.region_top, spaces->region_type) + WORD <= REGION_BYTES_LIMIT,
              "the type of a G1 region");
}

static void read_shenandoah_layout(struct spaces *spaces, struct vmstructs *vm)
{
    static const char *const HUMONGOUS[] = {"ShenandoahHeapRegion::_humongous_start",
                                            "ShenandoahHeapRegion::_humongous_cont",
                                            "ShenandoahHeapRegion::_pinned_humongous_start"};
    uint64_t table = spaces->gc.shenandoah.regions, last = spaces->terrain.areas->count - 1;
    uint64_t first = jvm_word(spaces->jvm, table), stride = jvm_word(spaces->jvm, table + WORD) - first;

    spaces->trash_state = vm_constant(vm, "ShenandoahHeapRegion::_trash");
    for (guint i = 0; i < G_N_ELEMENTS(HUMONGOUS); i++)
        spaces->humongous_states |= 1U << vm_constant(vm, HUMONGOUS[i]) % 32;
    vm_expect(vm,
              stride <= REGION_BYTES_LIMIT &&
                  jvm_word(spaces->jvm, table + last * WORD) == first + last * stride &&
                  MAX(spaces->gc.shenandoah.region_top, spaces->gc.shenandoah.region_state) < stride,
              "Shenandoah's table of regions");
}

void plots_read_layout(struct spaces *spaces, struct jvm *jvm)
{
    if (spaces->gc.collector == COLLECTOR_G1)
        read_g1_layout(spaces, jvm->vm);
    else if (spaces->gc.collector == COLLECTOR_SHENANDOAH)
        read_shenandoah_layout(spaces, jvm->vm);
    else if (spaces->gc.collector == COLLECTOR_Z)
        vm_expect(jvm->vm, spaces->gc.z.page_top + WORD <= Z_PAGE_BYTES_LIMIT, "ZGC's pages");
}
