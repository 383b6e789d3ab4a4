/* One leak is one change: an account or a holder, with the lines that feed it, or else a line alone. Holders
 * match by their paths, and lines by their methods, since an edit shifts line numbers. */
#include "ledger/comparison.h"

#include "accounts/accounts.h"
#include "base/hash.h"
#include "judge/gate.h"
#include "ledger/outcome.h"
#include "ledger/own_code.h"

/* What the JVM or the compiler numbers as it goes: lambdas, anonymous and hidden classes, and proxies. */
#define GENERATED_NUMBERS "/(0x[0-9a-f]+|[0-9]+)|\\$[0-9]+|(?<=\\$Proxy|Accessor|\\.proxy)[0-9]+"

enum {
    TELLING_METHODS = 2, /* a factory and its caller */
    MOST_MOVED = 64,     /* leaks that are looked for in another place */
};

/* Of two JVMs. */
struct pairing {
    const struct jvm_report *jvms[SIDES];
    GRegex *numbers;
    GPtrArray *changes;
    struct leak_change *accounts[ACCOUNTS];
    GHashTable *holders, *lines; /* key -> struct leak_change */
};

static void free_change(gpointer data)
{
    struct leak_change *change = data;

    g_ptr_array_unref(change->lines);
    g_free(change->obstacle.cause);
    g_free(change);
}

static struct leak_change *add_change(const struct pairing *pairing, GPtrArray *list, enum subject subject,
                                      enum account_kind account, bool is_counted)
{
    struct leak_change *change = g_new(struct leak_change, 1);

    *change = (struct leak_change){subject, account, is_counted,
                                   .lines = g_ptr_array_new_with_free_func(free_change)};
    for (enum side side = 0; side < SIDES; side++)
        change->sides[side] = (struct leak_state){pairing->jvms[side], .verdict = VERDICT_OK};
    g_ptr_array_add(list, change);
    return change;
}

/* Only the parts with the worst verdict add up. */
static void add_growth(struct leak_state *state, enum verdict verdict, enum doubt doubt, double per_s)
{
    if (verdict < state->verdict) {
        state->verdict = verdict;
        state->doubt = doubt;
        state->per_s = 0;
    }
    state->per_s += verdict == state->verdict ? MAX(per_s, 0) : 0;
}

static bool has_leaking_site(const struct jvm_report *jvm, enum account_kind kind,
                             const struct holder *holder)
{
    for (guint i = 0; i < jvm->sites->len && verdict_is_suspect(report_site(jvm, i)->verdict); i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->verdict == VERDICT_LEAK && origin_row(site->origin)->account == kind &&
            (!holder || heap_survey_holder(jvm->survey, site->holder) == holder))
            return true;
    }
    return false;
}

/* The process's memory only repeats its parts, and the heap its holders and lines. Where either trace lacks
 * an account, its lines are compared instead. */
static bool stands_for_itself(const struct pairing *pairing, enum side side, const struct account *account)
{
    const struct jvm_report *jvm = pairing->jvms[side];

    if (account->kind == ACCOUNT_HEAP)
        return account->verdict == VERDICT_LEAK && !has_leaking_site(jvm, ACCOUNT_HEAP, NULL) &&
               !(jvm_growing_holder(jvm) && jvm_growing_holder(jvm)->verdict == VERDICT_LEAK);
    return account->kind != ACCOUNT_PROCESS_MEMORY &&
           ((jvm_has_gauged(jvm, account->kind) && jvm_has_gauged(pairing->jvms[!side], account->kind)) ||
            !has_leaking_site(jvm, account->kind, NULL));
}

static void add_accounts(struct pairing *pairing)
{
    struct account accounts[SIDES][ACCOUNTS];
    guint counts[SIDES];

    for (enum side side = SIDES; side-- > 0;) {
        counts[side] = pairing->jvms[side] ? accounts_read(pairing->jvms[side], accounts[side]) : 0;
        for (const struct account *one = accounts[side]; one < accounts[side] + counts[side]; one++) {
            if (verdict_is_suspect(one->verdict) && !pairing->accounts[one->kind] &&
                stands_for_itself(pairing, side, one))
                pairing->accounts[one->kind] = add_change(pairing, pairing->changes, SUBJECT_ACCOUNT,
                                                          one->kind, !account_row(one->kind)->is_in_bytes);
        }
    }
    for (enum side side = 0; side < SIDES; side++) {
        for (const struct account *one = accounts[side]; one < accounts[side] + counts[side]; one++) {
            if (pairing->accounts[one->kind] && one->verdict != VERDICT_OK)
                add_growth(&pairing->accounts[one->kind]->sides[side], one->verdict, one->doubt,
                           one->growth_per_s);
        }
    }
}

static struct leak_change *change_of_holder(const struct pairing *pairing, const struct holder *holder)
{
    g_autofree char *key = holder ? holder_key(holder) : NULL;

    return key ? g_hash_table_lookup(pairing->holders, key) : NULL;
}

/* Where the other trace has no survey, a holder's lines are compared instead. */
static void add_growing_holders(struct pairing *pairing, enum side side)
{
    const struct jvm_report *jvm = pairing->jvms[side], *other = pairing->jvms[!side];
    const struct holder *holder;

    for (guint rank = 1; jvm && !jvm->filtered && (holder = heap_survey_holder(jvm->survey, rank)); rank++) {
        if (holder->verdict != VERDICT_OK && !change_of_holder(pairing, holder) &&
            ((other && other->survey) || !has_leaking_site(jvm, ACCOUNT_HEAP, holder)))
            g_hash_table_insert(pairing->holders, holder_key(holder),
                                add_change(pairing, pairing->changes, SUBJECT_HOLDER, ACCOUNT_HEAP, false));
    }
}

static void read_holders(struct pairing *pairing, enum side side)
{
    const struct jvm_report *jvm = pairing->jvms[side];
    const struct holder *holder;

    for (guint rank = 1; jvm && (holder = heap_survey_holder(jvm->survey, rank)); rank++) {
        struct leak_change *change = change_of_holder(pairing, holder);

        if (!change)
            continue;
        if (!change->sides[side].holder || holder->levels)
            change->sides[side].holder = holder;
        add_growth(&change->sides[side], holder->verdict, holder->doubt, holder->growth_bytes_per_s);
    }
}

static bool is_counted(const struct origin *origin)
{
    return origin->source == SOURCE_FINALIZABLE || !account_row(origin_row(origin)->account)->is_in_bytes;
}

/* What it makes, and so many methods from the reader's own, which one trace's --app decides for both. The
 * classes that one line's samples have are chance. */
static char *line_key(const struct pairing *pairing, const struct origin *origin, guint methods)
{
    struct stack stack = stack_from_own(pairing->jvms[AFTER] ?: pairing->jvms[BEFORE], origin);
    g_autoptr(GString) key = g_string_new(origin->source == SOURCE_FINALIZABLE ? origin->class_name : NULL);

    g_string_append_printf(key, " %s", account_row(origin_row(origin)->account)->name);
    for (guint i = 0; i < stack.depth && methods; i++) {
        if (i && (stack.frames[i]->kind != FRAME_JAVA || is_jdk_class(stack.frames[i]->class_name)))
            continue;
        g_string_append_printf(key, " %s.%s", stack.frames[i]->class_name, stack.frames[i]->method);
        methods--;
    }
    return g_regex_replace_literal(pairing->numbers, key->str, -1, 0, "", 0, NULL) ?: g_strdup(key->str);
}

static struct leak_change *parent_of(const struct pairing *pairing, enum side side,
                                     const struct site_report *site)
{
    enum account_kind kind = origin_row(site->origin)->account;

    if (site->verdict == VERDICT_BACKLOG)
        return pairing->accounts[ACCOUNT_FINALIZER_QUEUE];
    return kind != ACCOUNT_HEAP
               ? pairing->accounts[kind]
               : change_of_holder(pairing, heap_survey_holder(pairing->jvms[side]->survey, site->holder));
}

/* Handles repeat the objects that own them, unless they were convicted first. */
static bool repeats_its_owner(const struct jvm_report *jvm, const struct site_report *site)
{
    const struct finding *finding = &g_array_index(jvm->findings, struct finding, site->finding - 1);

    return site->owner && ((const struct site_report *)finding->sites->pdata[0])->verdict <= site->verdict;
}

static void add_line(struct pairing *pairing, enum side side, const struct site_report *site)
{
    struct leak_change *parent = parent_of(pairing, side, site), *line;
    g_autofree char *methods = line_key(pairing, site->origin, TELLING_METHODS);
    char *key = g_strdup_printf("%p %s", (void *)parent, methods);
    bool counts = is_counted(site->origin);

    line = g_hash_table_lookup(pairing->lines, key)
               ?: add_change(pairing, parent ? parent->lines : pairing->changes, SUBJECT_LINE,
                             origin_row(site->origin)->account, counts);
    g_hash_table_insert(pairing->lines, key, line);
    line->sides[side].site = line->sides[side].site ?: site;
    if (parent && !parent->sides[side].site)
        parent->sides[side].site = site;
    add_growth(&line->sides[side], site->verdict, site->doubt,
               site->verdict == VERDICT_BACKLOG
                   ? site->growth_share * pairing->jvms[side]->queue.trend.per_second
               : counts ? site->growth.objects_per_s
                        : site->growth.bytes_per_s);
}

static void add_lines(struct pairing *pairing, enum side side)
{
    const struct jvm_report *jvm = pairing->jvms[side];

    for (guint i = 0; jvm && i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->verdict != VERDICT_OK && site->doubt != DOUBT_NOT_FOLLOWED && !repeats_its_owner(jvm, site))
            add_line(pairing, side, site);
    }
}

static void count_created(const struct pairing *pairing, enum side side)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    const struct jvm_report *jvm = pairing->jvms[side];

    for (guint i = 0; jvm && i < jvm->sites->len; i++) {
        char *key = line_key(pairing, report_site(jvm, i)->origin, TELLING_METHODS);
        gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));

        g_hash_table_insert(counts, key,
                            GSIZE_TO_POINTER(count + tally_created(&report_site(jvm, i)->tally)));
    }
    for (guint i = 0; i < pairing->changes->len; i++) {
        struct leak_change *change = pairing->changes->pdata[i];
        enum side named = change->sides[!side].site ? !side : side;
        const struct site_report *site = change->sides[named].site;
        g_autofree char *key = site ? line_key(pairing, site->origin, TELLING_METHODS) : NULL;

        change->sides[side].created = key ? GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key)) : 0;
    }
}

static bool grows_only(const struct leak_change *change, enum side side)
{
    return change->subject != SUBJECT_ACCOUNT && change->sides[side].site &&
           change->sides[side].verdict != VERDICT_OK && change->sides[!side].verdict == VERDICT_OK;
}

/* A line that still runs, and no longer leaks, has not moved. */
static bool may_have_moved(const struct leak_change *change)
{
    return grows_only(change, BEFORE) && verdict_is_suspect(change->sides[BEFORE].verdict) &&
           (change->subject == SUBJECT_HOLDER || !change->sides[AFTER].created);
}

/* The same method may leak into a field that was renamed, or under a new caller. */
static void follow_move(struct pairing *pairing, struct leak_change *old)
{
    g_autofree char *key = line_key(pairing, old->sides[BEFORE].site->origin, 1);

    for (guint i = 0; i < pairing->changes->len; i++) {
        struct leak_change *new = pairing->changes->pdata[i];
        g_autofree char *its =
            grows_only(new, AFTER) ? line_key(pairing, new->sides[AFTER].site->origin, 1) : NULL;

        if (g_strcmp0(its, key) == 0 && new->is_counted == old->is_counted) {
            old->sides[AFTER] = new->sides[AFTER];
            new->sides[AFTER].verdict = VERDICT_OK;
            while (new->lines->len)
                g_ptr_array_add(old->lines, g_ptr_array_steal_index(new->lines, 0));
            return;
        }
    }
}

static void keep_suspects(GPtrArray *changes)
{
    for (guint i = changes->len; i-- > 0;) {
        struct leak_change *change = changes->pdata[i];

        keep_suspects(change->lines);
        if (!verdict_is_suspect(leak_change_latest(change)->verdict))
            g_ptr_array_remove_index(changes, i);
    }
}

static void compare_jvms(GPtrArray *all, const struct jvm_report *before, const struct jvm_report *after)
{
    g_autoptr(GRegex) numbers = g_regex_new(GENERATED_NUMBERS, 0, 0, NULL);
    g_autoptr(GHashTable) holders = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    struct pairing pairing = {
        {before, after}, numbers, g_ptr_array_new_with_free_func(free_change), .holders = holders, lines};

    add_accounts(&pairing);
    for (enum side side = SIDES; side-- > 0;)
        add_growing_holders(&pairing, side);
    for (enum side side = SIDES; side-- > 0;) {
        read_holders(&pairing, side);
        add_lines(&pairing, side);
    }
    for (enum side side = 0; side < SIDES; side++)
        count_created(&pairing, side);
    for (guint i = 0, moved = 0; i < pairing.changes->len && moved < MOST_MOVED; i++) {
        if (may_have_moved(pairing.changes->pdata[i]) && ++moved)
            follow_move(&pairing, pairing.changes->pdata[i]);
    }
    keep_suspects(pairing.changes);
    for (guint i = 0; i < pairing.changes->len; i++)
        outcome_decide(pairing.changes->pdata[i]);
    g_ptr_array_extend_and_steal(all, pairing.changes);
}

/* A jar's name has a version in it, or a number that is drawn for each run. */
static char *program_of(const struct jvm_report *jvm)
{
    char *name = g_strdup(jvm->identity.main_class ?: ""), *kept = name;

    for (const char *at = name; *at; at++) {
        if (!g_ascii_isdigit(*at))
            *kept++ = *at;
    }
    *kept = '\0';
    return name;
}

static int compare_verdicts(gconstpointer left, gconstpointer right)
{
    return (int)jvm_verdict(*(const struct jvm_report *const *)left) -
           (int)jvm_verdict(*(const struct jvm_report *const *)right);
}

/* So that of several replicas, the worst is compared with the worst. A build tool's own growth is no leak. */
static GPtrArray *worst_first(const struct report *report)
{
    GPtrArray *jvms = g_ptr_array_new();

    for (guint i = 0; i < report->jvms->len; i++) {
        struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        if (gate_rule(report, jvm).outcome != GATE_EXCUSED)
            g_ptr_array_add(jvms, jvm);
    }
    g_ptr_array_sort(jvms, compare_verdicts);
    return jvms;
}

static gboolean run_one_program(gconstpointer left, gconstpointer right)
{
    g_autofree char *a = program_of(left), *b = program_of(right);

    return g_str_equal(a, b);
}

static int compare_outcomes(gconstpointer left, gconstpointer right)
{
    return (int)(*(struct leak_change *const *)left)->outcome -
           (int)(*(struct leak_change *const *)right)->outcome;
}

GPtrArray *compare_reports(const struct report *before, const struct report *after)
{
    g_autoptr(GPtrArray) earlier = worst_first(before), later = worst_first(after);
    GPtrArray *changes = g_ptr_array_new_with_free_func(free_change);
    bool are_alone = earlier->len == 1 && later->len == 1;

    for (guint i = 0; i < earlier->len; i++) {
        guint partner = 0;
        bool is_found = are_alone ||
                        g_ptr_array_find_with_equal_func(later, earlier->pdata[i], run_one_program, &partner);

        compare_jvms(changes, earlier->pdata[i], is_found ? g_ptr_array_remove_index(later, partner) : NULL);
    }
    for (guint i = 0; i < later->len; i++)
        compare_jvms(changes, NULL, later->pdata[i]);
    g_ptr_array_sort(changes, compare_outcomes);
    return changes;
}
