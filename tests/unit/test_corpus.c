/* Judges recorded traces of real JVMs again. tests/e2e/corpus.py records them, and a file's name begins with
 * its answer:
 *
 *   leak.METHOD, backlog.METHOD   the first site has that verdict, and every suspect's stack has the method
 *   sole.METHOD                   the same for a leak, and no other site is a suspect
 *   holder.METHOD, line.METHOD    the same for a leak of which only the one can be named
 *   outside.METHOD.ACCOUNT        that account is a leak, and so is a site, and every suspect has the method
 *   account.METHOD.ACCOUNT        the same, but the first site has not grown for long enough
 *   growing                       the first holder is unconfirmed, and nothing is a suspect
 *   level                         the heap is ok, and nothing is a suspect
 *   healthy                       nothing is a suspect
 *   steady                        nor was anything at any earlier survey
 */
#include <glib/gstdio.h>
#include <unistd.h>
#include <zlib.h>

#include "accounts/accounts.h"
#include "capture/load.h"
#include "judge/judge.h"
#include "ledger/ranking.h"
#include "scene.h"

#define CORPUS "tests/fixtures/corpus"

static struct capture *load(const char *name)
{
    g_autofree char *packed = g_build_filename(CORPUS, name, NULL), *path = NULL;
    int fd = g_file_open_tmp(NULL, &path, NULL), count;
    gzFile file = gzopen(packed, "rb");
    struct capture *capture;
    char bytes[1 << 16];

    while ((count = gzread(file, bytes, sizeof(bytes))) > 0)
        assert_int_equal(write(fd, bytes, count), count);
    gzclose(file);
    close(fd);
    capture = capture_load(path, NULL, NULL);
    g_unlink(path);
    assert_non_null(capture);
    return capture;
}

static void judge(struct jvm_report *jvm)
{
    judge_jvm(jvm);
    rank_sites(jvm->sites);
}

static bool passes_through(const struct site_report *site, const char *method)
{
    for (guint i = 0; i < site->origin->stack.depth; i++) {
        if (g_str_equal(site->origin->stack.frames[i]->method, "passThrough"))
            return false;
        if (g_str_equal(site->origin->stack.frames[i]->method, method))
            return true;
    }
    return false;
}

static bool spares_the_innocent(const struct jvm_report *jvm, const char *method)
{
    for (guint i = 0; i < jvm->sites->len && verdict_is_suspect(report_site(jvm, i)->verdict); i++) {
        if (!passes_through(report_site(jvm, i), method))
            return false;
    }
    return true;
}

static bool names_line(const struct jvm_report *jvm, enum verdict verdict)
{
    return jvm->sites->len && report_site(jvm, 0)->verdict == verdict;
}

static bool names_holder(const struct jvm_report *jvm, guint rank)
{
    return heap_survey_holder(jvm->survey, rank) &&
           heap_survey_holder(jvm->survey, rank)->verdict == VERDICT_LEAK;
}

static bool names_account(const struct jvm_report *jvm, const char *name)
{
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts);

    for (guint i = 0; i < count; i++) {
        if (g_str_equal(account_row(accounts[i].kind)->name, name))
            return accounts[i].verdict == VERDICT_LEAK;
    }
    return false;
}

static void drop_last(GArray *levels)
{
    if (levels && levels->len)
        g_array_set_size(levels, levels->len - 1);
}

static bool never_had_a_suspect(struct jvm_report *jvm)
{
    while (jvm->moments[BY_SURVEY]->len && !jvm_has_suspect(jvm)) {
        drop_last(jvm->moments[BY_SURVEY]);
        for (guint i = 1; heap_survey_holder(jvm->survey, i); i++)
            drop_last(heap_survey_holder(jvm->survey, i)->levels);
        for (guint i = 0; i < jvm->sites->len; i++)
            drop_last(report_site(jvm, i)->levels[BY_SURVEY]);
        g_array_set_size(jvm->moments[BY_COLLECTION], 0);
        judge(jvm);
    }
    return !jvm_has_suspect(jvm);
}

static bool is_judged_rightly(const char *name)
{
    g_autoptr(Capture) capture = load(name);
    g_auto(GStrv) words = g_strsplit(name, ".", -1);
    struct jvm_report *jvm = &g_array_index(capture->report->jvms, struct jvm_report, 0);

    judge(jvm);
    if (!spares_the_innocent(jvm, words[1]))
        return false;
    if (g_str_equal(words[0], "backlog"))
        return names_line(jvm, VERDICT_BACKLOG);
    if (g_str_equal(words[0], "leak"))
        return names_line(jvm, VERDICT_LEAK) &&
               (!jvm->survey || names_holder(jvm, report_site(jvm, 0)->holder));
    if (g_str_equal(words[0], "sole"))
        return names_line(jvm, VERDICT_LEAK) && report_site(jvm, 1)->verdict != VERDICT_LEAK;
    if (g_str_equal(words[0], "holder"))
        return names_holder(jvm, 1);
    if (g_str_equal(words[0], "line"))
        return names_line(jvm, VERDICT_LEAK);
    if (g_str_equal(words[0], "outside"))
        return names_line(jvm, VERDICT_LEAK) && names_account(jvm, words[2]);
    if (g_str_equal(words[0], "account"))
        return names_account(jvm, words[2]) && report_site(jvm, 0)->doubt == DOUBT_TOO_SOON &&
               passes_through(report_site(jvm, 0), words[1]);
    if (g_str_equal(words[0], "growing"))
        return !jvm_has_suspect(jvm) && jvm_growing_holder(jvm);
    if (g_str_equal(words[0], "level"))
        return !jvm_has_suspect(jvm) && !jvm_growing_holder(jvm);
    if (g_str_equal(words[0], "steady"))
        return never_had_a_suspect(jvm);
    assert_string_equal(words[0], "healthy");
    return !jvm_has_suspect(jvm);
}

static void test_every_recording_gets_its_answer(G_GNUC_UNUSED void **state)
{
    g_autoptr(GDir) folder = g_dir_open(CORPUS, 0, NULL);
    guint count = 0, wrong = 0;

    assert_non_null(folder);
    for (const char *name; (name = g_dir_read_name(folder)); count++) {
        if (!is_judged_rightly(name)) {
            print_error("%s is misjudged\n", name);
            wrong++;
        }
    }
    assert_true(count >= 30);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_recording_gets_its_answer)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
