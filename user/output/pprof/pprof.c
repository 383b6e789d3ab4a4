/* One sample for each site, or each class of a survey's holder. The leaf is the class. */
#include "output/pprof/pprof.h"

#include <math.h>
#include <profile.pb-c.h>

#include "base/hash.h"
#include "output/holdings.h"
#include "output/name_table.h"
#include "output/pprof/gzip.h"
#include "output/summary.h"
#include "output/survey_slices.h"
#include "output/vocabulary.h"

enum {
    MAPPING_ID = 1,
    /* Of all JVMs, once for what is held and once for what was made. By default Pyroscope refuses a profile
     * of over 16,000 samples or 4 MB. */
    SCRAPED_SITES = 2000,
    SAMPLE_TYPES = 4,
};

struct labels {
    Pprof__Label *each[8];
    guint count;
};

struct builder {
    struct name_table *strings;
    GPtrArray *memory; /* owns every message */
    GPtrArray *samples, *locations, *functions;
    GHashTable *location_ids; /* by frame, or by a name that stands in for one */
    GHashTable *function_ids; /* by the indexes of the name and the file, as one number */
};

static void *keep(struct builder *builder, const void *value, size_t size)
{
    void *copy = g_memdup2(value, size);

    g_ptr_array_add(builder->memory, copy);
    return copy;
}

#define KEEP(builder, value) keep(builder, &(value), sizeof(value))

static guint function_id(struct builder *builder, const char *name, const char *file)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;

    function.name = name_table_add(builder->strings, name);
    function.filename = name_table_add(builder->strings, file ?: "");

    gpointer key = GSIZE_TO_POINTER((uint64_t)function.name << 32 | function.filename);

    function.id = GPOINTER_TO_UINT(g_hash_table_lookup(builder->function_ids, key));
    if (!function.id) {
        function.id = builder->functions->len + 1;
        g_ptr_array_add(builder->functions, KEEP(builder, function));
        g_hash_table_insert(builder->function_ids, key, GUINT_TO_POINTER(function.id));
    }
    return function.id;
}

/* Alloy tells stacks apart by their addresses alone, and from one profile to the next. */
static uint64_t address_of(const char *name, const char *file, int64_t line)
{
    g_autofree char *text = g_strdup_printf("%s\n%s\n%" G_GINT64_FORMAT, name, file ?: "", line);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    digest[15] = '\0'; /* 60 bits, as some readers' addresses are signed */
    return g_ascii_strtoull(digest, NULL, 16);
}

static guint add_location(struct builder *builder, const void *key, const char *name, const char *file,
                          int line_number)
{
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Line line = PPROF__LINE__INIT;

    line.function_id = function_id(builder, name, file);
    line.line = MAX(line_number, 0);

    Pprof__Line *lines[] = {KEEP(builder, line)};

    location.id = builder->locations->len + 1;
    location.mapping_id = MAPPING_ID;
    location.address = address_of(name, file, line.line);
    location.n_line = 1;
    location.line = KEEP(builder, lines);
    g_ptr_array_add(builder->locations, KEEP(builder, location));
    g_hash_table_insert(builder->location_ids, (gpointer)key, GUINT_TO_POINTER(location.id));
    return location.id;
}

static guint name_location(struct builder *builder, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(builder->location_ids, name))
               ?: add_location(builder, name, name, NULL, 0);
}

static guint frame_location(struct builder *builder, const struct frame *frame)
{
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(builder->location_ids, frame));

    if (id)
        return id;

    bool is_java = frame->kind == FRAME_JAVA || frame->kind == FRAME_HIDDEN;
    g_autofree char *name =
        is_java ? g_strconcat(frame->class_name, ".", frame->method, NULL) : g_strdup(frame->method);

    return add_location(builder, frame, name, is_java ? frame->file : frame->class_name, frame->line);
}

static struct labels with_label(struct builder *builder, struct labels labels, const char *key,
                                const char *value)
{
    Pprof__Label message = PPROF__LABEL__INIT;

    if (value) {
        message.key = name_table_add(builder->strings, key);
        message.str = name_table_add(builder->strings, value);
        labels.each[labels.count++] = KEEP(builder, message);
    }
    return labels;
}

static void add_sample(struct builder *builder, const char *leaf, struct stack stack, struct amount made,
                       struct amount held, struct labels labels)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    int64_t values[SAMPLE_TYPES] = {made.objects, made.bytes, held.objects, held.bytes};

    sample.n_label = labels.count;
    sample.label = KEEP(builder, labels.each);
    sample.n_value = G_N_ELEMENTS(values);
    sample.value = KEEP(builder, values);

    sample.location_id = g_new(uint64_t, stack.depth + 2);
    g_ptr_array_add(builder->memory, sample.location_id);
    sample.location_id[sample.n_location_id++] = name_location(builder, leaf);
    for (guint i = 0; i < stack.depth; i++)
        sample.location_id[sample.n_location_id++] = frame_location(builder, stack.frames[i]);
    if (stack.end != STACK_COMPLETE)
        sample.location_id[sample.n_location_id++] = name_location(builder, CUT_STACK_NAME);
    g_ptr_array_add(builder->samples, KEEP(builder, sample));
}

static void add_site(struct builder *builder, const struct site_report *site, struct amount made,
                     struct amount held, struct labels labels)
{
    add_sample(builder, site->origin->class_name, holding_stack(site), made, held,
               with_label(builder, labels, "source", source_word(site->origin->source)));
}

static struct amount made_by(const struct site_report *site)
{
    return (struct amount){tally_created(&site->tally),
                           held_bytes(site) + site->tally.young_bytes + site->tally.departed_bytes};
}

static struct amount held_by(const struct site_report *site)
{
    return (struct amount){held_objects(site), held_bytes(site)};
}

static void add_slice(void *context, const char *const *path, guint steps, const char *class_name,
                      struct amount amount)
{
    struct builder *builder = context;
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    int64_t values[SAMPLE_TYPES] = {0, 0, (int64_t)amount.objects, (int64_t)amount.bytes};

    sample.n_value = G_N_ELEMENTS(values);
    sample.value = KEEP(builder, values);
    sample.location_id = g_new(uint64_t, steps + 1);
    g_ptr_array_add(builder->memory, sample.location_id);
    sample.location_id[sample.n_location_id++] = name_location(builder, class_name);
    while (steps--)
        sample.location_id[sample.n_location_id++] = name_location(builder, path[steps]);
    g_ptr_array_add(builder->samples, KEEP(builder, sample));
}

static void add_jvm(struct builder *builder, Pprof__Profile *profile, const struct jvm_report *jvm)
{
    g_autofree char *pid = g_strdup_printf("%d", jvm->identity.pid);
    g_autofree char *summary = summary_sentence(jvm);
    g_autofree char *comment =
        jvm->identity.pid ? g_strdup_printf("Pid %s: %s", pid, summary) : g_strdup(summary);
    int64_t began_ns = jvm->identity.attached_unix_ms * 1000000;
    struct labels labels = with_label(builder, (struct labels){0}, "pid", pid);

    profile->comment[profile->n_comment++] = name_table_add(builder->strings, comment);
    profile->time_nanos = profile->time_nanos ? MIN(profile->time_nanos, began_ns) : began_ns;
    profile->duration_nanos = MAX(profile->duration_nanos, llround(jvm_running_s(jvm) * 1e9));
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        add_site(builder, site, made_by(site), held_by(site),
                 with_label(builder, labels, "verdict", verdict_word(site->verdict)));
    }
    if (jvm->is_untraced)
        survey_each_slice(jvm->survey, add_slice, builder);
}

/* A scraper gives the agent's own namespace, pod and container, and those would win. */
static struct labels scraped_labels(struct builder *builder, const struct jvm_identity *identity)
{
    g_autofree char *pid = g_strdup_printf("%d", identity->pid);
    struct labels labels = with_label(builder, (struct labels){0}, "pid", pid);

    labels = with_label(builder, labels, "main_class", identity->main_class);
    labels = with_label(builder, labels, "jvm_namespace", identity->placement.pod_namespace);
    labels = with_label(builder, labels, "jvm_pod", identity->placement.pod);
    return with_label(builder, labels, "jvm_container", identity->placement.container);
}

static void scrape_held(struct builder *builder, const struct jvm_report *jvm, struct labels labels,
                        guint room)
{
    struct amount rest = {0};

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);
        struct amount held = held_by(site);

        if (room && (held.objects || held.bytes)) {
            add_site(builder, site, (struct amount){0}, held,
                     with_label(builder, labels, "verdict", verdict_word(site->verdict)));
            room--;
        } else {
            rest.objects += held.objects;
            rest.bytes += held.bytes;
        }
    }
    if (rest.objects || rest.bytes)
        add_sample(builder, "[other sites]", (struct stack){0}, (struct amount){0}, rest, labels);
}

static int compare_made(gconstpointer left, gconstpointer right)
{
    uint64_t a = made_by(*(const struct site_report *const *)left).bytes,
             b = made_by(*(const struct site_report *const *)right).bytes;

    return (a < b) - (a > b);
}

/* Scrapers subtract each sample from the one before. So these have no verdict, which may change, and the
 * smallest are left out, as their sum would fall when one of them outgrew it. */
static void scrape_made(struct builder *builder, const struct jvm_report *jvm, struct labels labels,
                        guint room)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_sized_new(jvm->sites->len);

    for (guint i = 0; i < jvm->sites->len; i++)
        g_ptr_array_add(sites, report_site(jvm, i));
    g_ptr_array_sort(sites, compare_made);
    for (guint i = 0; i < MIN(sites->len, room); i++)
        add_site(builder, sites->pdata[i], made_by(sites->pdata[i]), (struct amount){0}, labels);
}

static Pprof__ValueType *value_type(struct builder *builder, const char *type, const char *unit)
{
    Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

    message.type = name_table_add(builder->strings, type);
    message.unit = name_table_add(builder->strings, unit);
    return KEEP(builder, message);
}

static void describe_values(struct builder *builder, Pprof__Profile *profile)
{
    Pprof__ValueType *types[SAMPLE_TYPES];

    types[0] = value_type(builder, "alloc_objects", "count");
    types[1] = value_type(builder, "alloc_space", "bytes");
    types[2] = value_type(builder, "inuse_objects", "count");
    types[3] = value_type(builder, "inuse_space", "bytes");
    profile->n_sample_type = G_N_ELEMENTS(types);
    profile->sample_type = KEEP(builder, types);
    profile->default_sample_type = types[3]->type;
    profile->period_type = value_type(builder, "space", "bytes");
    profile->period = 1; /* the values are already weighted */
}

/* Without one, pprof looks for a binary to take symbols from. */
static void add_mapping(struct builder *builder, Pprof__Profile *profile)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;

    mapping.id = MAPPING_ID;
    mapping.filename = name_table_add(builder->strings, "[java]");
    mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;

    Pprof__Mapping *mappings[] = {KEEP(builder, mapping)};

    profile->n_mapping = 1;
    profile->mapping = KEEP(builder, mappings);
}

static void write_profile(FILE *out, const struct builder *builder, Pprof__Profile *profile)
{
    const GPtrArray *strings = name_table_names(builder->strings);

    profile->n_sample = builder->samples->len;
    profile->sample = (Pprof__Sample **)builder->samples->pdata;
    profile->n_location = builder->locations->len;
    profile->location = (Pprof__Location **)builder->locations->pdata;
    profile->n_function = builder->functions->len;
    profile->function = (Pprof__Function **)builder->functions->pdata;
    profile->n_string_table = strings->len;
    profile->string_table = (char **)strings->pdata;

    g_autofree uint8_t *packed = g_malloc(pprof__profile__get_packed_size(profile));

    gzip_write(out, packed, pprof__profile__pack(profile, packed));
}

static struct builder builder_begin(Pprof__Profile *profile)
{
    struct builder builder = {
        .strings = name_table_new(),
        .memory = g_ptr_array_new_with_free_func(g_free),
        .samples = g_ptr_array_new(),
        .locations = g_ptr_array_new(),
        .functions = g_ptr_array_new(),
        .location_ids = g_hash_table_new(NULL, NULL),
        .function_ids = g_hash_table_new(hash_number, NULL),
    };

    name_table_add(builder.strings, "");
    describe_values(&builder, profile);
    add_mapping(&builder, profile);
    return builder;
}

static void builder_clear(struct builder *builder)
{
    name_table_free(builder->strings);
    g_ptr_array_unref(builder->memory);
    g_ptr_array_unref(builder->samples);
    g_ptr_array_unref(builder->locations);
    g_ptr_array_unref(builder->functions);
    g_hash_table_unref(builder->location_ids);
    g_hash_table_unref(builder->function_ids);
}

void pprof_write_report(FILE *out, const struct report *report,
                        G_GNUC_UNUSED const struct format_options *options)
{
    g_autofree int64_t *comments = g_new(int64_t, report->jvms->len);
    Pprof__Profile profile = PPROF__PROFILE__INIT;
    struct builder builder = builder_begin(&profile);

    profile.comment = comments;
    for (guint i = 0; i < report->jvms->len; i++)
        add_jvm(&builder, &profile, &g_array_index(report->jvms, struct jvm_report, i));
    write_profile(out, &builder, &profile);
    builder_clear(&builder);
}

void pprof_write_scrape(FILE *out, const struct report *report, int64_t now_unix_ns)
{
    Pprof__Profile profile = PPROF__PROFILE__INIT;
    struct builder builder = builder_begin(&profile);

    profile.time_nanos = now_unix_ns; /* with a duration, Parca would take it for a delta */
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);
        struct labels labels = scraped_labels(&builder, &jvm->identity);
        guint room = MAX(SCRAPED_SITES / report->jvms->len, 1);

        scrape_held(&builder, jvm, labels, room);
        scrape_made(&builder, jvm, labels, room);
    }
    write_profile(out, &builder, &profile);
    builder_clear(&builder);
}
