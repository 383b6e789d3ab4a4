#include "ledger/findings.h"

#include "ledger/lines.h"
#include "ledger/ranking.h"

static const struct frame *line_of(const struct site_report *site)
{
    struct stack stack = stack_from_line(site->origin);

    return stack.depth ? stack.frames[0] : NULL;
}

/* Handles do not add up with objects, or with handles of another kind. */
static guint kind_of(const struct site_report *site)
{
    return site->origin->source == SOURCE_NATIVE
               ? site->origin->resource * WRAPPERS + origin_row(site->origin)->wrapper
               : 0;
}

static guint hash_line(gconstpointer site)
{
    return g_direct_hash(line_of(site)) ^ kind_of(site);
}

static gboolean read_as_one(gconstpointer left, gconstpointer right)
{
    const struct site_report *a = left, *b = right;

    return line_of(a) == line_of(b) && a->verdict == b->verdict &&
           (a->verdict == VERDICT_OK || a->holder == b->holder) && kind_of(a) == kind_of(b) &&
           tally_holds_nothing(&a->tally) == tally_holds_nothing(&b->tally) &&
           forgets_to_close(a->origin, &a->tally) == forgets_to_close(b->origin, &b->tally);
}

/* Among finalizable objects that are queued or merely held, the point is to tell a factory's callers apart.
 */
static bool stands_alone(const struct site_report *site)
{
    return !line_of(site) || site->verdict == VERDICT_BACKLOG ||
           ((site->verdict == VERDICT_OK || site->doubt == DOUBT_NOT_FOLLOWED) &&
            site->origin->source == SOURCE_FINALIZABLE);
}

static void clear_finding(gpointer data)
{
    g_ptr_array_unref(((struct finding *)data)->sites);
}

static void add_site(struct finding *finding, struct site_report *site)
{
    struct site_report *sum = &finding->sum;

    g_ptr_array_add(finding->sites, site);
    if (finding->sites->len == 1) {
        *sum = *site;
        return;
    }
    tally_add(&sum->tally, &site->tally);
    sum->growth.bytes_per_s += site->growth.bytes_per_s;
    sum->growth.objects_per_s += site->growth.objects_per_s;
    sum->collections_survived = MAX(sum->collections_survived, site->collections_survived);
}

/* The handles say what the objects cannot: whether they were closed. They may also be convicted first. */
static void add_handles(struct finding *finding, const struct site_report *site)
{
    tally_add(&finding->handles, &site->tally);
    finding->sum.tally.cleaned += site->tally.cleaned;
    if (site->verdict < finding->sum.verdict) {
        finding->sum.verdict = site->verdict;
        finding->sum.doubt = site->doubt;
        finding->sum.growth = site->growth;
    }
}

static void number_sites(GArray *findings, GArray *sites)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL); /* by origin */

    for (guint i = 0; i < findings->len; i++) {
        struct finding *finding = &g_array_index(findings, struct finding, i);

        finding->sum.finding = i + 1;
        for (guint j = 0; j < finding->sites->len; j++)
            g_hash_table_insert(numbers, (gpointer)((struct site_report *)finding->sites->pdata[j])->origin,
                                GUINT_TO_POINTER(i + 1));
    }
    for (guint i = 0; i < sites->len; i++) {
        struct site_report *site = &g_array_index(sites, struct site_report, i);

        site->finding = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, site->owner ?: site->origin));
    }
}

GArray *findings_of(GArray *sites)
{
    GArray *findings = g_array_new(false, true, sizeof(struct finding));
    g_autoptr(GHashTable) positions = g_hash_table_new(hash_line, read_as_one); /* counted from 1 */

    g_array_set_clear_func(findings, clear_finding);
    for (guint i = 0; i < sites->len; i++) {
        struct site_report *site = &g_array_index(sites, struct site_report, i);
        bool alone = stands_alone(site);
        guint position = alone ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(positions, site));

        if (site->owner)
            continue;
        if (!position) {
            position = g_array_append_vals(findings, &(struct finding){.sites = g_ptr_array_new()}, 1)->len;
            if (!alone)
                g_hash_table_insert(positions, site, GUINT_TO_POINTER(position));
        }
        add_site(&g_array_index(findings, struct finding, position - 1), site);
    }
    number_sites(findings, sites);
    for (guint i = 0; i < sites->len; i++) {
        const struct site_report *site = &g_array_index(sites, struct site_report, i);

        if (site->owner)
            add_handles(&g_array_index(findings, struct finding, site->finding - 1), site);
    }
    rank_findings(findings);
    number_sites(findings, sites);
    return findings;
}
