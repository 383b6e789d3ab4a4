#include "scene.h"

#include "agent/archive.h"
#include "cli/leak_gate.h"
#include "fleet/selection.h"
#include "output/metrics.h"
#include "target/placement.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define POD_UID "5f1c2d3e-0a1b-4c5d-8e9f-0a1b2c3d4e5f"

static void test_every_runtimes_cgroup_gives_the_container_id(G_GNUC_UNUSED void **state)
{
    static const char *const cgroups[] = {
        "0::/kubepods.slice/kubepods-pod" POD_UID ".slice/cri-containerd-" ID ".scope\n",
        "0::/kubepods.slice/crio-" ID ".scope/container\n",
        "0::/system.slice/docker-" ID ".scope\n",
        "0::/../../pod" POD_UID "/" ID "\n",
        "0::/system.slice/containerd.service/kubepods-pod" POD_UID ".slice:cri-containerd:" ID "\n",
        "0::/docker/" OTHER_ID "/kubelet/kubepods/pod" POD_UID "/" ID "\n",
        "13:rdma:/\n12:memory:/kubepods/burstable/pod" POD_UID "/" ID "\n0::/\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cgroups); i++) {
        g_autofree char *id = container_id_in(cgroups[i]);

        assert_string_equal(id ?: cgroups[i], ID);
    }
}

static void test_other_cgroups_give_no_container_id(G_GNUC_UNUSED void **state)
{
    assert_null(container_id_in(""));
    assert_null(container_id_in("0::/user.slice/user-1000.slice/session-3.scope\n"));
    assert_null(container_id_in("0::/kubepods/pod" POD_UID "\n"));
    assert_null(container_id_in("0::/" ID "0\n"));
    assert_null(container_id_in("0::/\xff" ID "\n"));
}

static struct placement read_log_name(struct scene *scene, const char *name)
{
    struct placement placement = {.container_id = ID};
    bool belongs = placement_read_log_name(&placement, name, ledger_names(scene->ledger));

    assert_int_equal(belongs, placement.pod != NULL);
    return placement;
}

static void test_a_log_name_gives_pod_namespace_and_container(void **state)
{
    struct placement placement = read_log_name(*state, "orders-7d9.a_my-shop_web-app-" ID ".log");

    assert_string_equal(placement.pod, "orders-7d9.a");
    assert_string_equal(placement.pod_namespace, "my-shop");
    assert_string_equal(placement.container, "web-app");
    assert_string_equal(read_log_name(*state, "cut_short_app-0123456789.log").container, "app");
}

static void test_other_log_names_give_nothing(void **state)
{
    assert_null(read_log_name(*state, "a_b_c-" OTHER_ID ".log").pod);
    assert_null(read_log_name(*state, "a_b_c-" ID ".log.1").pod);
    assert_null(read_log_name(*state, "a_b-" ID ".log").pod);
    assert_null(read_log_name(*state, "a_b_c-0123.log").pod);
    assert_null(read_log_name(*state, "-.log").pod);
    assert_null(read_log_name(*state, "").pod);
}

static void test_an_exclusion_beats_an_inclusion(G_GNUC_UNUSED void **state)
{
    struct selection_rules rules = {.included[PART_NAMESPACE] = g_ptr_array_new(),
                                    .excluded[PART_POD] = g_ptr_array_new()};

    g_ptr_array_add(rules.included[PART_NAMESPACE], "shop*");
    g_ptr_array_add(rules.excluded[PART_POD], "db-?");
    assert_true(selection_admits(&rules, &(struct placement){.pod_namespace = "shop", .pod = "web-0"}));
    assert_false(selection_admits(&rules, &(struct placement){.pod_namespace = "shop", .pod = "db-0"}));
    assert_false(selection_admits(&rules, &(struct placement){.pod_namespace = "bank", .pod = "web-0"}));
    assert_false(selection_admits(&rules, &(struct placement){0}));
    selection_clear(&rules);
}

static const char *render_metrics(struct scene *scene)
{
    size_t size;
    FILE *out = open_memstream(&scene->rendered, &size);

    scene_record(scene, 1);
    scene_judge(scene);
    metrics_write_report(out, scene->report, &(struct format_options){.top = 10});
    assert_int_equal(fclose(out), 0);
    return scene->rendered;
}

static void add_live(struct scene *scene, const char *class_name, const char *frames, uint64_t live)
{
    *scene_tally(scene, scene_site(scene, class_name, frames)) = (struct tally){.live = live};
}

static void test_names_cannot_end_a_label_or_a_line(void **state)
{
    add_live(*state, "a\"} 1\nforged{x=\"\\", "a.B.make:12", 1);

    const char *text = render_metrics(*state);

    assert_says(text, "class=\"a\\\"} 1\\\\u000aforged{x=\\\"\\\\\",source=");
    assert_null(strstr(text, "\nforged"));
}

static void test_sites_whose_labels_are_cut_alike_share_a_series(void **state)
{
    g_autofree char *stem = g_strnfill(2000, 'x');
    g_autofree char *first = g_strconcat(stem, "A", NULL), *second = g_strconcat(stem, "B", NULL);

    add_live(*state, first, "a.B.make:12", 3);
    add_live(*state, second, "a.B.make:12", 4);

    const char *text = render_metrics(*state);

    assert_says(text, "site=\"a.B.make:12\"} 7");
    assert_omits(text, stem);
}

static void test_a_stripped_jvm_is_not_passed_off_as_healthy(void **state)
{
    struct scene *scene = *state;

    ledger_identify(scene->ledger, (struct jvm_identity){.pid = 7, .symbols_wanted = "Install them."});
    assert_true(
        g_regex_match_simple("^jleakbpf_followed{.*} 0$", render_metrics(scene), G_REGEX_MULTILINE, 0));
}

static void test_the_gate_passes_only_if_a_jvm_was_traced(void **state)
{
    struct scene *scene = *state;

    scene->report = report_new();
    assert_int_equal(leak_gate_judge(scene->report), STATUS_FAILED);
    scene->next.old_collections = 4;
    scene_record(scene, 60);
    scene_judge(scene);
    assert_int_equal(leak_gate_judge(scene->report), STATUS_DONE);
}

static void test_a_captures_name_tells_when_it_was_saved(G_GNUC_UNUSED void **state)
{
    assert_int_equal(archive_saved_unix_s("20231114T221320Z_shop_web-0_app_7.jleak"), 1700000000);
    assert_int_equal(archive_saved_unix_s("20231399T000000Z_Main_7.jleak"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_runtimes_cgroup_gives_the_container_id),
        cmocka_unit_test(test_other_cgroups_give_no_container_id),
        scene_test(test_a_log_name_gives_pod_namespace_and_container),
        scene_test(test_other_log_names_give_nothing),
        cmocka_unit_test(test_an_exclusion_beats_an_inclusion),
        scene_test(test_names_cannot_end_a_label_or_a_line),
        scene_test(test_sites_whose_labels_are_cut_alike_share_a_series),
        scene_test(test_a_stripped_jvm_is_not_passed_off_as_healthy),
        scene_test(test_the_gate_passes_only_if_a_jvm_was_traced),
        cmocka_unit_test(test_a_captures_name_tells_when_it_was_saved),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
