#include "scene.h"

int scene_setup(void **state)
{
    struct scene *scene = g_new0(struct scene, 1);

    scene->ledger = ledger_new();
    ledger_identify(scene->ledger, (struct jvm_identity){.pid = 4242,
                                                         .java_version = "17.0.15+6",
                                                         .collector = "G1",
                                                         .heap_max_bytes = 1000000000});
    scene->next.tallies = g_array_new(false, true, sizeof(struct tally));
    scene->next.queue.untracked = g_array_new(false, false, sizeof(struct class_count));
    scene->next.queue.thread =
        (struct finalizer_thread){.activity = FINALIZER_WORKING, .object_site = NO_SITE};
    *state = scene;
    return 0;
}

int scene_teardown(void **state)
{
    struct scene *scene = *state;

    free(scene->rendered);
    report_free(scene->report);
    class_filter_free(scene->filter);
    g_array_unref(scene->next.tallies);
    g_array_unref(scene->next.queue.untracked);
    g_clear_pointer(&scene->next.objects, g_array_unref);
    g_clear_pointer(&scene->next.makers, g_array_unref);
    g_clear_pointer(&scene->next.constructors, g_array_unref);
    g_free(scene->next.queue.thread.stack.frames);
    ledger_free(scene->ledger);
    g_free(scene);
    return 0;
}

struct stack scene_stack(struct scene *scene, const char *frames)
{
    g_auto(GStrv) words = g_strsplit(frames, " ", -1);
    struct stack stack = {.depth = g_strv_length(words)};

    stack.frames = g_new(const struct frame *, stack.depth);
    for (guint i = 0; i < stack.depth; i++) {
        char *line = strrchr(words[i], ':'), *method = strrchr(words[i], '.');

        *line++ = *method++ = '\0';

        const char *package_end = strrchr(words[i], '.');
        g_autofree char *file = g_strconcat(package_end ? package_end + 1 : words[i], ".java", NULL);
        struct frame frame = {words[i], method, file, g_ascii_strtoll(line, NULL, 10), FRAME_JAVA};

        stack.frames[i] = names_frame(ledger_names(scene->ledger), frame);
    }
    return stack;
}

int scene_site(struct scene *scene, const char *class_name, const char *frames)
{
    struct origin origin = {.class_name = class_name, .stack = scene_stack(scene, frames)};

    while (origin.own_constructors < origin.stack.depth &&
           !strcmp(origin.stack.frames[origin.own_constructors]->method, "<init>"))
        origin.own_constructors++;

    int site = ledger_site(scene->ledger, &origin);

    g_free(origin.stack.frames);
    return site;
}

struct tally *scene_tally(struct scene *scene, int site)
{
    if ((guint)site >= scene->next.tallies->len)
        g_array_set_size(scene->next.tallies, site + 1);
    return &g_array_index(scene->next.tallies, struct tally, site);
}

void scene_untracked(struct scene *scene, const char *class_name, uint64_t count)
{
    GArray *classes = scene->next.queue.untracked;
    struct class_count entry = {names_string(ledger_names(scene->ledger), class_name), count};

    for (guint i = classes->len; i--;)
        if (g_array_index(classes, struct class_count, i).class_name == entry.class_name)
            g_array_remove_index(classes, i);
    g_array_append_val(classes, entry);
}

void scene_block(struct scene *scene, const char *class_name, int site)
{
    scene->next.queue.thread = (struct finalizer_thread){
        .activity = FINALIZER_STUCK,
        .stack = scene_stack(scene, "java.lang.Thread.sleep:-2 app.Blocker.finalize:7"),
        .object_class = names_string(ledger_names(scene->ledger), class_name),
        .object_site = site,
        .object_seen_s = 2,
    };
    if (site != NO_SITE)
        scene_tally(scene, site)->queued++;
}

void scene_filter(struct scene *scene, const char *glob)
{
    class_filter_free(scene->filter);
    scene->filter = class_filter_new((const char *[]){glob, NULL});
}

void scene_record(struct scene *scene, double time_s)
{
    struct snapshot snapshot = scene->next;
    struct queue_reading *queue = &snapshot.queue;
    struct stack *stack = &queue->thread.stack;

    snapshot.time_s = queue->read_at_s = time_s;
    snapshot.tallies = g_array_copy(snapshot.tallies);
    snapshot.objects = snapshot.objects ? g_array_copy(snapshot.objects) : NULL;
    snapshot.makers = snapshot.makers ? g_array_copy(snapshot.makers) : NULL;
    snapshot.constructors = snapshot.constructors ? g_array_copy(snapshot.constructors) : NULL;
    queue->untracked = g_array_copy(queue->untracked);
    stack->frames = g_memdup2(stack->frames, stack->depth * sizeof(*stack->frames));
    for (guint i = 0; i < snapshot.tallies->len; i++)
        queue->length += g_array_index(snapshot.tallies, struct tally, i).queued;
    for (guint i = 0; i < queue->untracked->len; i++)
        queue->length += g_array_index(queue->untracked, struct class_count, i).count;
    queue->length -= queue->thread.object_site != NO_SITE;
    ledger_record(scene->ledger, snapshot);
}

const struct jvm_report *scene_judge(struct scene *scene)
{
    report_free(scene->report);
    scene->report = report_new();
    return report_add_jvm(scene->report, scene->ledger, scene->filter);
}

const char *scene_render(struct scene *scene, const char *path, guint top)
{
    size_t size;

    free(scene->rendered);

    FILE *out = open_memstream(&scene->rendered, &size);

    scene_judge(scene);
    format_for_path(path)->write(out, scene->report, &(struct format_options){top, true});
    assert_int_equal(fclose(out), 0);
    return scene->rendered;
}

const struct site_report *ranked(const struct jvm_report *jvm, guint rank)
{
    assert_true(rank < jvm->sites->len);
    return &g_array_index(jvm->sites, struct site_report, rank);
}

static bool says(const char *text, const char *phrase)
{
    g_autoptr(GRegex) spaces = g_regex_new("[ \n]+", 0, 0, NULL);
    g_autofree char *flat = g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL);

    return strstr(flat, phrase);
}

void assert_says(const char *text, const char *phrase)
{
    if (!says(text, phrase))
        fprintf(stderr, "'%s' is missing from:\n%s\n", phrase, text);
    assert_true(says(text, phrase));
}

void assert_omits(const char *text, const char *phrase)
{
    if (says(text, phrase))
        fprintf(stderr, "'%s' should not be in:\n%s\n", phrase, text);
    assert_false(says(text, phrase));
}
