#include "output/metrics.h"

#include <math.h>

#include "accounts/accounts.h"
#include "base/hash.h"
#include "output/page.h"
#include "output/site_label.h"
#include "output/vocabulary.h"

enum {
    LABEL_COLUMNS = 1024
};

struct family {
    const char *name, *help;
};

static const struct family JVM_FAMILIES[] = {
    {"suspect", "1 if a site, a holder or an account is a backlog or a leak, or the finalizer queue is stuck "
                "or growing."},
    {"followed", "0 if no line could be named: libjvm.so is stripped, or the collector is not followed."},
    {"finalizer_queue_length", "Objects waiting for their finalize()."},
    {"finalizer_queue_growth_per_second", "The trend of the finalizer queue's length."},
    {"finalizer_queue_growing", "1 if the finalizer queue keeps growing."},
    {"finalizer_stuck", "1 if the finalizer thread is stuck in one finalize()."},
    {"heap_floor_bytes", "What the heap held at the latest survey, or else after the latest old collection."},
    {"heap_max_bytes", "The heap's limit."},
    {"heap_growth_bytes_per_second",
     "The growth of the leaking holders, or of the whole heap; 0 unless it keeps rising."},
    {"descriptors", "Open descriptors."},
    {"descriptors_limit", "The limit on open descriptors."},
    {"direct_bytes", "The capacity of all direct buffers."},
    {"direct_limit_bytes", "MaxDirectMemorySize; 0 before the first direct buffer."},
    {"old_collections_total", "Collections that examined old objects since the attach."},
};

static double jvm_value(const struct jvm_report *jvm, size_t family)
{
    const double values[G_N_ELEMENTS(JVM_FAMILIES)] = {
        jvm_has_suspect(jvm),
        !jvm_blind_because(jvm),
        jvm->queue.length,
        jvm->queue.trend.per_second,
        jvm->queue.trend.direction == TREND_GROWING,
        jvm->queue.thread.activity == FINALIZER_STUCK,
        jvm->survey ? heap_held_bytes(jvm) : jvm->heap.floor_bytes,
        jvm->identity.heap_max_bytes,
        jvm->heap.growth_bytes_per_s,
        jvm->gauges.accounts[ACCOUNT_DESCRIPTORS].used,
        jvm->gauges.accounts[ACCOUNT_DESCRIPTORS].limit,
        jvm->gauges.accounts[ACCOUNT_DIRECT_MEMORY].used,
        jvm->gauges.accounts[ACCOUNT_DIRECT_MEMORY].limit,
        jvm->old_collections,
    };

    return values[family];
}

static const struct family SITE_FAMILIES[] = {
    {"site_live_objects", "A site's objects that are not proved dead, less samples too young to tell."},
    {"site_queued_objects", "A site's objects in the finalizer queue."},
    {"site_live_bytes", "The bytes of a site's live objects."},
    {"site_growth_bytes_per_second", "A site's growth; 0 if its verdict is ok."},
};

static double site_value(const struct site_report *site, size_t family)
{
    const double values[G_N_ELEMENTS(SITE_FAMILIES)] = {tally_lasting(&site->tally).objects,
                                                        site->tally.queued, tally_lasting(&site->tally).bytes,
                                                        site->growth.bytes_per_s};

    return values[family];
}

struct labelled_site {
    char *labels;
    struct site_report site;
};

static void append_label(GString *labels, const char *name, const char *value)
{
    g_autofree char *inert = page_escape(value ?: "");
    g_autoptr(GString) text = g_string_new_len(inert, page_fit(inert, LABEL_COLUMNS) - inert);

    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    g_string_append_printf(labels, "%s%s=\"%s\"", labels->len ? "," : "", name, text->str);
}

static GString *jvm_labels(const struct jvm_identity *identity)
{
    const struct placement *placement = &identity->placement;
    GString *labels = g_string_new(NULL);

    append_label(labels, "node", placement->node);
    append_label(labels, "namespace", placement->pod_namespace);
    append_label(labels, "pod", placement->pod);
    append_label(labels, "container", placement->container);
    append_label(labels, "main_class", identity->main_class);
    g_string_append_printf(labels, ",pid=\"%d\",container_pid=\"%d\"", identity->pid,
                           placement->container_pid);
    return labels;
}

static void write_heading(FILE *out, struct family family)
{
    fprintf(out, "# HELP jleakbpf_%s %s\n# TYPE jleakbpf_%s %s\n", family.name, family.help, family.name,
            g_str_has_suffix(family.name, "_total") ? "counter" : "gauge");
}

static void write_sample(FILE *out, const char *name, const char *labels, double value)
{
    fprintf(out, "jleakbpf_%s{%s} %.15g\n", name, labels, value);
}

static void write_with_label(FILE *out, const char *name, const char *labels, const char *key,
                             const char *text, double value)
{
    g_autoptr(GString) all = g_string_new(labels);

    append_label(all, key, text);
    write_sample(out, name, all->str, value);
}

/* Two series with the same labels would spoil the scrape, so sites that read alike add up. */
static void add_site(GArray *sites, guint first, char *labels, const struct site_report *site)
{
    for (guint i = first; i < sites->len; i++) {
        struct labelled_site *known = &g_array_index(sites, struct labelled_site, i);

        if (g_str_equal(known->labels, labels)) {
            tally_add(&known->site.tally, &site->tally);
            known->site.growth.bytes_per_s += site->growth.bytes_per_s;
            g_free(labels);
            return;
        }
    }
    g_array_append_vals(sites, &(struct labelled_site){labels, *site}, 1);
}

static char *site_labels(const struct jvm_report *jvm, const char *class, const char *source,
                         const char *site)
{
    GString *labels = jvm_labels(&jvm->identity);

    append_label(labels, "class", class);
    append_label(labels, "source", source);
    append_label(labels, "site", site);
    return g_string_free(labels, false);
}

static void label_sites(GArray *sites, const struct jvm_report *jvm, guint top)
{
    struct site_report other = {.verdict = VERDICT_OK};
    guint first = sites->len;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);
        g_autofree char *label =
            i < top && !site->folded && !tally_holds_nothing(&site->tally) ? site_label(jvm, site) : NULL;

        if (label) {
            add_site(sites, first,
                     site_labels(jvm, site->origin->class_name, source_word(site->origin->source), label),
                     site);
        } else {
            tally_add(&other.tally, &site->tally);
            other.growth.bytes_per_s += site->growth.bytes_per_s;
            other.verdict = MIN(other.verdict, site->verdict);
        }
    }
    add_site(sites, first, site_labels(jvm, "", "", "other"), &other);
}

static void clear_labelled_site(gpointer site)
{
    g_free(((struct labelled_site *)site)->labels);
}

static void write_sites(FILE *out, const struct report *report, guint top)
{
    g_autoptr(GArray) labelled = g_array_new(false, false, sizeof(struct labelled_site));
    const struct labelled_site *sites;

    g_array_set_clear_func(labelled, clear_labelled_site);
    for (guint i = 0; i < report->jvms->len; i++)
        label_sites(labelled, &g_array_index(report->jvms, struct jvm_report, i), top);
    sites = (const struct labelled_site *)labelled->data;
    for (size_t family = 0; family < G_N_ELEMENTS(SITE_FAMILIES); family++) {
        write_heading(out, SITE_FAMILIES[family]);
        for (guint i = 0; i < labelled->len; i++)
            write_sample(out, SITE_FAMILIES[family].name, sites[i].labels,
                         site_value(&sites[i].site, family));
    }
    write_heading(out, (struct family){"site_verdict", "1, with the site's present verdict as a label."});
    for (guint i = 0; i < labelled->len; i++)
        write_with_label(out, "site_verdict", sites[i].labels, "verdict", verdict_word(sites[i].site.verdict),
                         1);
}

static void write_holders(FILE *out, const struct jvm_report *jvms, char *const *labels, guint top)
{
    static const struct family FAMILIES[] = {
        {"holder_bytes", "What a holder that grows had at the latest survey."},
        {"holder_growth_bytes_per_second", "Its growth."},
    };

    for (size_t family = 0; family < G_N_ELEMENTS(FAMILIES); family++) {
        write_heading(out, FAMILIES[family]);
        for (guint i = 0; labels[i]; i++) {
            g_autoptr(GHashTable) written = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
            const struct holder *holder;

            for (guint rank = 1; rank <= top && (holder = heap_survey_holder(jvms[i].survey, rank)) &&
                                 holder->verdict != VERDICT_OK;
                 rank++) {
                GString *all = g_string_new(labels[i]);

                append_label(all, "holder", holder->name);
                append_label(all, "verdict", verdict_word(holder->verdict));
                if (!g_hash_table_contains(written, all->str))
                    write_sample(out, FAMILIES[family].name, all->str,
                                 family ? holder->growth_bytes_per_s : (double)holder_bytes(holder));
                g_hash_table_add(written, g_string_free(all, false));
            }
        }
    }
}

/* NAN where there is none to give. */
static double account_value(const struct account *account, size_t family)
{
    const double values[] = {
        account->used, account->limit ? (double)account->limit : NAN,
        account->growth_per_s > 0 ? account->growth_per_s : NAN, account->verdict == VERDICT_LEAK ? 1 : NAN,
        account->verdict == VERDICT_LEAK && account->full_in_s >= 0 ? account->full_in_s : NAN};

    return values[family];
}

static void write_accounts(FILE *out, const struct jvm_report *jvms, char *const *labels)
{
    static const struct family FAMILIES[] = {
        {"account_used", "What an account has in use: bytes for the heap and memory, and else a count."},
        {"account_limit", "Its limit, if it has one."},
        {"account_growth_per_second", "Its growth, if it grows."},
        {"account_leak", "1 for each account that leaks."},
        {"account_full_in_seconds", "When a leaking account reaches a limit."},
    };
    struct account accounts[ACCOUNTS];

    for (size_t family = 0; family < G_N_ELEMENTS(FAMILIES); family++) {
        write_heading(out, FAMILIES[family]);
        for (guint i = 0; labels[i]; i++) {
            for (guint j = 0, count = accounts_read(&jvms[i], accounts); j < count; j++) {
                if (!isnan(account_value(&accounts[j], family)))
                    write_with_label(out, FAMILIES[family].name, labels[i], "account",
                                     account_row(accounts[j].kind)->name,
                                     account_value(&accounts[j], family));
            }
        }
    }
    write_heading(out, (struct family){"resident_bytes", "The process's resident memory, by part."});
    for (guint i = 0; labels[i]; i++) {
        for (enum memory_part part = 0; part < MEMORY_PARTS; part++)
            write_with_label(out, "resident_bytes", labels[i], "part", memory_part_word(part),
                             jvms[i].gauges.memory[part]);
    }
}

static void write_jvms(FILE *out, const struct jvm_report *jvms, char *const *labels)
{
    write_heading(out, (struct family){"jvm_info", "1 for each traced JVM."});
    for (guint i = 0; labels[i]; i++) {
        g_autoptr(GString) all = g_string_new(labels[i]);

        append_label(all, "java_version", jvms[i].identity.java_version);
        write_with_label(out, "jvm_info", all->str, "collector", jvms[i].identity.collector, 1);
    }
    for (size_t family = 0; family < G_N_ELEMENTS(JVM_FAMILIES); family++) {
        write_heading(out, JVM_FAMILIES[family]);
        for (guint i = 0; labels[i]; i++)
            write_sample(out, JVM_FAMILIES[family].name, labels[i], jvm_value(&jvms[i], family));
    }
    write_heading(out, (struct family){"lost_total", "What could not be followed or named, by reason."});
    for (guint i = 0; labels[i]; i++) {
        for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
            write_with_label(out, "lost_total", labels[i], "reason", loss_words(loss)->key,
                             jvms[i].lost[loss]);
        write_with_label(out, "lost_total", labels[i], "reason", "site_table_full", jvms[i].folded_objects);
    }
}

void metrics_write_report(FILE *out, const struct report *report, const struct format_options *options)
{
    const struct jvm_report *jvms = (const struct jvm_report *)report->jvms->data;
    g_auto(GStrv) labels = g_new0(char *, report->jvms->len + 1);

    for (guint i = 0; i < report->jvms->len; i++)
        labels[i] = g_string_free(jvm_labels(&jvms[i].identity), false);
    write_jvms(out, jvms, labels);
    write_accounts(out, jvms, labels);
    write_sites(out, report, options->top);
    write_holders(out, jvms, labels, options->top);
}

void metrics_begin_findings(FILE *out)
{
    write_heading(out,
                  (struct family){"finding", "1 for each JVM, traced or not, with its verdict and finding."});
}

void metrics_write_finding(FILE *out, const struct jvm_identity *identity, struct headline headline)
{
    g_autoptr(GString) labels = jvm_labels(identity);

    append_label(labels, "verdict", headline.verdict);
    write_with_label(out, "finding", labels->str, "finding", headline.text, 1);
    g_free(headline.text);
}

void metrics_write_counts(FILE *out, const struct report *report, const char *name, const char *help,
                          const guint *counts)
{
    write_heading(out, (struct family){name, help});
    for (guint i = 0; i < report->jvms->len; i++) {
        g_autoptr(GString) labels = jvm_labels(&g_array_index(report->jvms, struct jvm_report, i).identity);

        write_sample(out, name, labels->str, counts[i]);
    }
}

void metrics_write_node(FILE *out, const char *node, const char *name, const char *help, double value)
{
    write_heading(out, (struct family){name, help});
    write_with_label(out, name, "", "node", node, value);
}
