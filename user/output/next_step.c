#include "output/next_step.h"

#include "judge/shifts.h"
#include "ledger/lines.h"
#include "ledger/own_code.h"
#include "output/lead.h"
#include "output/page.h"
#include "output/summary_accounts.h"
#include "output/vocabulary.h"

/* A line goes between the first two. The third is for an account with no line to blame. */
static const struct {
    const char *before, *after, *unblamed;
} STEPS[ACCOUNTS] = {
    [ACCOUNT_HEAP] = {"Find what keeps the objects made at ", ": `jleakbpf heap` lists the holders.",
                      "Compare two runs of `jleakbpf heap -o FILE.jleak`, minutes apart, with `diff`."},
    [ACCOUNT_FINALIZER_QUEUE] = {"Close the objects made at ", " yourself, so finalize() has no work.",
                                 "Make the slowest finalize() cheaper, or close those objects yourself."},
    [ACCOUNT_DIRECT_MEMORY] = {"Release or drop the buffers allocated at ", " on every path.",
                               "Look for direct buffers that are kept, or that miss their release()."},
    [ACCOUNT_ZLIB_STREAMS] =
        {"Call close() or end() on what is opened at ", " on every path.",
         "Look for a zip stream, Inflater or Deflater that misses its close() or end()."},
    [ACCOUNT_DESCRIPTORS] = {"Close what is opened at ", " on every path, as try-with-resources does.",
                             "See what is open with `ls -l /proc/PID/fd`, and find the code that opens it."},
    [ACCOUNT_THREADS] = {"Shut down the thread, pool or client made at ", ", or share one.",
                         "Search the code for the threads' names, and shut down the pool that starts them."},
    [ACCOUNT_CLASSES] = {"Reuse what is loaded at ", ", or let go of the old class loaders.",
                         "Look for scripts, proxies or redeployments whose classes stay loaded."},
    [ACCOUNT_MAPPINGS] = {"Close, drop or reuse what is mapped at ", ".",
                          "See what is mapped in /proc/PID/maps, and find the code that maps it."},
    [ACCOUNT_NATIVE_MEMORY] =
        {"Close or free what is allocated at ", ": it lies outside the heap.",
         "Restart with -XX:NativeMemoryTracking=summary to see if it is the JVM's own."},
    [ACCOUNT_PROCESS_MEMORY] = {.unblamed = "Start with the other account that grows: this one includes it."},
};

static char *step_without_line(const struct jvm_report *jvm, enum account_kind kind)
{
    return g_strdup(
        kind == ACCOUNT_NATIVE_MEMORY && identity_is_openj9(&jvm->identity)
            ? "Compare NATIVEMEMINFO in two javacores (`jcmd PID Dump.java`) to see if it is the JVM's own."
            : STEPS[kind].unblamed);
}

/* Shop.java:12. A native method has no line, so its caller's stands in. */
static char *place_of(const struct jvm_report *jvm, const struct origin *origin)
{
    struct stack stack = stack_from_own(jvm, origin);
    const struct frame *frame = stack.frames[stack.depth > 1 && stack.frames[0]->line == LINE_NATIVE_METHOD];

    return frame->file && frame->line >= 0 ? g_strdup_printf("%s:%d", frame->file, frame->line)
                                           : g_strdup_printf("%s.%s", frame->class_name, frame->method);
}

static char *step_at(const struct jvm_report *jvm, enum account_kind kind, const struct origin *origin)
{
    g_autofree char *place = origin->stack.depth && STEPS[kind].before ? place_of(jvm, origin) : NULL;

    return place ? g_strconcat(STEPS[kind].before, place, STEPS[kind].after, NULL)
                 : step_without_line(jvm, kind);
}

/* Shop.PENDING for static com.acme.Shop.PENDING. */
static const char *short_name(const struct holder *holder)
{
    const char *name = holder->name + (g_str_has_prefix(holder->name, "static ") ? strlen("static ") : 0);
    const char *field = strrchr(name, '.');
    const char *package = field ? memrchr(name, '.', field - name) : NULL;

    return package && !strchr(name, ' ') ? package + 1 : name;
}

static char *step_for_pool(const struct frame *pool)
{
    const char *package = strrchr(pool->class_name, '.');

    return g_strdup_printf("Look for a path that borrows from %s and does not close or release.",
                           package ? package + 1 : pool->class_name);
}

static char *step_for_stuck_finalizer(void)
{
    return g_strdup("Find what finalize() waits for, at the top of the finalizer thread's stack.");
}

static char *step_for_doubt(const struct jvm_report *jvm, enum doubt doubt)
{
    const char *remedy = doubt_words(doubt ?: DOUBT_TOO_SOON)->remedy;

    return jvm->jvm_ended && g_str_has_prefix(remedy, TRACE_LONGER)
               ? g_strconcat("Have it run for longer", remedy + strlen(TRACE_LONGER), NULL)
               : g_strdup(remedy);
}

static char *step_for_leaking_threads(const struct jvm_report *jvm)
{
    return step_at(jvm, ACCOUNT_THREADS, account_culprit(jvm, ACCOUNT_THREADS)->origin);
}

static char *step_for_leak(const struct jvm_report *jvm, const struct site_report *site)
{
    const struct holder *holder = heap_survey_holder(jvm->survey, site->holder);
    enum account_kind kind = origin_row(site->origin)->account;

    if (origin_is_jvm_malloc(site->origin))
        return origin_is_jni_call(site->origin)
                   ? g_strdup("Check that the native method releases each string, array and reference.")
                   : step_without_line(jvm, kind);
    if (kind != ACCOUNT_HEAP || !holder || !site->origin->stack.depth)
        return step_at(jvm, kind, site->origin);
    if (holder_hangs_on_leaking_threads(jvm, holder))
        return step_for_leaking_threads(jvm);

    g_autofree char *place = place_of(jvm, site->origin);

    return g_strdup_printf("Find what should remove the objects made at %s from %s.", place,
                           short_name(holder));
}

char *next_step_of_site(const struct jvm_report *jvm, const struct site_report *site)
{
    if (site->blocker)
        return step_for_stuck_finalizer();
    switch (site->verdict) {
    case VERDICT_BACKLOG:
        return jvm->queue.thread.activity == FINALIZER_STUCK
                   ? g_strdup("Fix the stuck finalize() first: these may only be waiting behind it.")
                   : step_at(jvm, ACCOUNT_FINALIZER_QUEUE, site->origin);
    case VERDICT_LEAK:
        return step_for_leak(jvm, site);
    case VERDICT_UNCONFIRMED:
        return site->doubt == DOUBT_POOL && origin_pool_frame(site->origin)
                   ? step_for_pool(origin_pool_frame(site->origin))
                   : step_for_doubt(jvm, site->doubt);
    default:
        return forgets_to_close(site->origin, &site->tally)
                   ? step_at(jvm, origin_row(site->origin)->account, site->origin)
                   : NULL;
    }
}

static bool has_line(const struct jvm_report *jvm, const struct holder *holder)
{
    for (guint i = 0; i < jvm->sites->len && report_site(jvm, i)->verdict != VERDICT_OK; i++) {
        if (heap_survey_holder(jvm->survey, report_site(jvm, i)->holder) == holder)
            return true;
    }
    return false;
}

char *next_step_of_holder(const struct jvm_report *jvm, const struct holder *holder)
{
    if (jvm->is_untraced || holder->verdict == VERDICT_OK)
        return NULL;
    if (holder->verdict == VERDICT_UNCONFIRMED)
        return step_for_doubt(jvm, holder->doubt);
    if (holder_hangs_on_leaking_threads(jvm, holder))
        return step_for_leaking_threads(jvm);
    if (!has_line(jvm, holder))
        return g_strdup_printf("No line was seen to fill %s, so look for the code that adds to it.",
                               short_name(holder));
    if (holder_is_registry(holder))
        return g_strdup("Find what keeps the registered objects, which may be their own cleaning actions.");
    return holder->evicts
               ? g_strdup_printf("Lower the bound of %s: it is too large for this heap.", short_name(holder))
               : g_strdup_printf("Find what should remove entries from %s, or limit its size.",
                                 short_name(holder));
}

static char *step_for_heap(const struct jvm_report *jvm, const struct account *account)
{
    const struct holder *holder = jvm_growing_holder(jvm);
    const struct site_report *culprit = account_culprit(jvm, ACCOUNT_HEAP);

    if (holder && holder->verdict == account->verdict)
        return next_step_of_holder(jvm, holder);
    return culprit ? step_for_leak(jvm, culprit) : g_strdup(STEPS[ACCOUNT_HEAP].unblamed);
}

static char *step_for_queue(const struct jvm_report *jvm)
{
    const struct site_report *first =
        jvm->findings->len ? &g_array_index(jvm->findings, struct finding, 0).sum : NULL;

    if (jvm_is_blocked(jvm))
        return step_for_stuck_finalizer();
    return first && first->verdict == VERDICT_BACKLOG ? next_step_of_site(jvm, first)
                                                      : g_strdup(STEPS[ACCOUNT_FINALIZER_QUEUE].unblamed);
}

/* The first site that may yet be blamed for it, or NULL. */
static const struct site_report *candidate_for(const struct jvm_report *jvm, enum account_kind kind)
{
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->verdict == VERDICT_UNCONFIRMED && origin_row(site->origin)->account == kind &&
            (!origin_is_jvm_malloc(site->origin) || origin_is_jni_call(site->origin)))
            return site;
    }
    return NULL;
}

static char *step_for_candidate(const struct jvm_report *jvm, const struct site_report *candidate)
{
    g_autofree char *step = next_step_of_site(jvm, candidate);

    return g_strconcat("Its line is not confirmed. ", step, NULL);
}

char *next_step_of_account(const struct jvm_report *jvm, const struct account *account)
{
    const struct site_report *culprit, *candidate;
    const struct holder *holder = heap_survey_holder(jvm->survey, account->holder);
    const struct frame *pool;

    if (jvm->is_untraced || account->verdict == VERDICT_OK)
        return NULL;
    if (account->kind < FIRST_GAUGED_ACCOUNT)
        return account->kind == ACCOUNT_HEAP ? step_for_heap(jvm, account) : step_for_queue(jvm);
    if (account->verdict == VERDICT_UNCONFIRMED)
        return step_for_doubt(jvm, account->doubt);
    if (jvm->accounts[account->kind].awaits_collection)
        return g_strdup(
            "Reuse the buffers, or lower -XX:MaxDirectMemorySize so that they are collected sooner.");
    if ((pool = account_pool(jvm, account->kind)))
        return step_for_pool(pool);
    if ((culprit = account_culprit(jvm, account->kind)))
        return step_for_leak(jvm, culprit);
    if (holder)
        return g_strdup_printf("Find what should close them and remove them from %s.", short_name(holder));
    if (account->kind == ACCOUNT_NATIVE_MEMORY && account_culprit(jvm, ACCOUNT_ZLIB_STREAMS))
        return g_strdup("Start with the zlib streams that leak: their memory lies here.");
    if ((candidate = candidate_for(jvm, account->kind)))
        return step_for_candidate(jvm, candidate);
    return account->kind == ACCOUNT_NATIVE_MEMORY && shifts_were_needed(jvm, RESOURCE_MALLOC)
               ? g_strdup("Raise --max-cpu, so that every call of malloc is watched.")
               : step_without_line(jvm, account->kind);
}

char *next_step_of_jvm(const struct jvm_report *jvm)
{
    struct lead lead = lead_of(jvm);

    if (jvm->is_untraced)
        return g_strdup(
            "To see what grows, and which line makes it, trace the JVM: `jleakbpf -p PID -d 1m`.");
    if (lead.verdict != VERDICT_OK && lead.account.verdict == lead.verdict)
        return next_step_of_account(jvm, &lead.account);
    if (jvm->sites->len && report_site(jvm, 0)->verdict != VERDICT_OK)
        return next_step_of_site(jvm, report_site(jvm, 0));
    return next_step_of_account(jvm, &lead.account);
}

void next_step_print(FILE *out, char *step)
{
    if (step)
        page_print(out, 4, 2, "Next: %s", step);
    g_free(step);
}
