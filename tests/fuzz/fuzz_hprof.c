/* An input is a heap dump, for `why` to explain the objects at the addresses that dump_seed.py gives them. */
#include "../unit/scene.h"

#include <sys/mman.h>
#include <unistd.h>

#include "fuzzer.h"
#include "hprof/why.h"

enum {
    FIRST_ITEM = 0x8000,
    ITEMS = 12,
};

static struct scene *scene;
static struct report report;
static FILE *sink;
static int dump_fd;

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    struct heap_dump dump = {0, INT64_MAX, UINT64_MAX,
                             .objects = g_array_new(false, false, sizeof(struct tracked_object))};
    struct jvm_report jvm;
    int site;

    scene_setup((void **)&scene);
    site = scene_site(scene, "a.Item", "a.Shop.buy:7");
    scene_tally(scene, site)->live = ITEMS;
    scene_record(scene, 1);
    for (uint64_t i = 0; i < ITEMS; i++)
        g_array_append_vals(dump.objects,
                            &(struct tracked_object){.address = FIRST_ITEM + 8 * i, .site = site}, 1);
    jvm = *scene_judge(scene);
    jvm.dumps = g_array_append_val(g_array_new(false, false, sizeof(dump)), dump);
    report.jvms = g_array_append_val(g_array_new(false, false, sizeof(jvm)), jvm);
    sink = fopen("/dev/null", "we");
    dump_fd = memfd_create("dump", MFD_CLOEXEC);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    struct names *names = names_new();
    const struct jvm_report *traced;

    g_assert_true(ftruncate(dump_fd, 0) == 0 && pwrite(dump_fd, data, size, 0) == (ssize_t)size);
    heap_survey_unref(
        why_answer(&(struct question){dump_fd, names, NULL, &report, sink, ITEMS}, &traced, &error));
    names_free(names);
    return 0;
}
