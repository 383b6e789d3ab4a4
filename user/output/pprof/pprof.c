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

static guint add_location(struct builder *builder, const void *key, guint function, int line_number)
{
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Line line = PPROF__LINE__INIT;

    line.function_id = function;
    line.line = MAX(line_number, 0);

    Pprof__Line *lines[] = {KEEP(builder, line)};

    location.id = builder->locations->len + 1;
    location.mapping_id = MAPPING_ID;
    location.n_line = 1;
    location.line = KEEP(builder, lines);
    g_ptr_array_add(builder->locations, KEEP(builder, location));
    g_hash_table_insert(builder->location_ids, (gpointer)key, GUINT_TO_POINTER(location.id));
    return location.id;
}

static guint name_location(struct builder *builder, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(builder->location_ids, name))
               ?: add_location(builder, name, function_id(builder, name, NULL), 0);
}

static guint frame_location(struct builder *builder, const struct frame *frame)
{
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(builder->location_ids, frame));

    if (id)
        return id;

    bool is_java = frame->kind == FRAME_JAVA || frame->kind == FRAME_HIDDEN;
    g_autofree char *name =
        is_java ? g_strconcat(frame->class_name, ".", frame->method, NULL) : g_strdup(frame->method);

    return add_location(builder, frame, function_id(builder, name, is_java ? frame->file : frame->class_name),
                        frame->line);
}

static Pprof__Label *label(struct builder *builder, const char *key, const char *value)
{
    Pprof__Label message = PPROF__LABEL__INIT;

    message.key = name_table_add(builder->strings, key);
    message.str = name_table_add(builder->strings, value);
    return KEEP(builder, message);
}

static void add_sample(struct builder *builder, const char *pid, const struct site_report *site)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    struct stack stack = holding_stack(site);
    int64_t values[] = {tally_created(&site->tally),
                        held_bytes(site) + site->tally.young_bytes + site->tally.departed_bytes,
                        held_objects(site), held_bytes(site)};
    Pprof__Label *labels[3];

    labels[0] = label(builder, "pid", pid);
    labels[1] = label(builder, "verdict", verdict_word(site->verdict));
    labels[2] = label(builder, "source", source_word(site->origin->source));
    sample.n_label = G_N_ELEMENTS(labels);
    sample.label = KEEP(builder, labels);
    sample.n_value = G_N_ELEMENTS(values);
    sample.value = KEEP(builder, values);

    sample.location_id = g_new(uint64_t, stack.depth + 2);
    g_ptr_array_add(builder->memory, sample.location_id);
    sample.location_id[sample.n_location_id++] = name_location(builder, site->origin->class_name);
    for (guint i = 0; i < stack.depth; i++)
        sample.location_id[sample.n_location_id++] = frame_location(builder, stack.frames[i]);
    if (stack.end != STACK_COMPLETE)
        sample.location_id[sample.n_location_id++] = name_location(builder, CUT_STACK_NAME);
    g_ptr_array_add(builder->samples, KEEP(builder, sample));
}

static void add_slice(void *context, const char *const *path, guint steps, const char *class_name,
                      struct amount amount)
{
    struct builder *builder = context;
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    int64_t values[] = {0, 0, (int64_t)amount.objects, (int64_t)amount.bytes};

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

    profile->comment[profile->n_comment++] = name_table_add(builder->strings, comment);
    profile->time_nanos = profile->time_nanos ? MIN(profile->time_nanos, began_ns) : began_ns;
    profile->duration_nanos = MAX(profile->duration_nanos, llround(jvm_running_s(jvm) * 1e9));
    for (guint i = 0; i < jvm->sites->len; i++)
        add_sample(builder, pid, &g_array_index(jvm->sites, struct site_report, i));
    if (jvm->is_untraced)
        survey_each_slice(jvm->survey, add_slice, builder);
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
    Pprof__ValueType *types[4];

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

void pprof_write_report(FILE *out, const struct report *report,
                        G_GNUC_UNUSED const struct format_options *options)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GHashTable) location_ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) function_ids = g_hash_table_new(hash_number, NULL);
    g_autofree int64_t *comments = g_new(int64_t, report->jvms->len);
    struct builder builder = {name_table_new(), memory,       samples,     locations,
                              functions,        location_ids, function_ids};
    Pprof__Profile profile = PPROF__PROFILE__INIT;

    name_table_add(builder.strings, "");
    describe_values(&builder, &profile);
    add_mapping(&builder, &profile);
    profile.comment = comments;
    for (guint i = 0; i < report->jvms->len; i++)
        add_jvm(&builder, &profile, &g_array_index(report->jvms, struct jvm_report, i));
    write_profile(out, &builder, &profile);
    name_table_free(builder.strings);
}
