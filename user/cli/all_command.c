#include <math.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/exit_status.h"
#include "cli/fleet_commands.h"
#include "cli/fleet_options.h"
#include "cli/leak_gate.h"
#include "cli/publisher.h"
#include "cli/stop_signals.h"
#include "fleet/fleet.h"
#include "target/kernel.h"

#define FRESH_PATIENCE_S 10.0

enum {
    ENDED_LIMIT = 64,
    TICK_MS = 50,
};

struct run {
    const struct options *options;
    struct publisher *publisher;
    struct fleet *fleet;
    int signal_fd;
    bool write_failed;
    GMutex lock;      /* of the rest */
    GPtrArray *ended; /* bulletins */
    guint forgotten;
};

/* One that was not seen whole keeps --fail-on-leak from passing, so it outranks a healthy one. */
static int worth(const struct bulletin *bulletin)
{
    const struct jvm_report *jvm = bulletin_jvm(bulletin);

    return jvm_has_suspect(jvm) ? 2 : jvm_blind_because(jvm) || jvm->called_exec || jvm_never_ran(jvm);
}

/* When there are too many, the oldest of those that are worth least gives way. */
static void keep_ended(void *context, struct bulletin *last, enum ending ending)
{
    struct run *run = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    guint victim = 0;

    if (ending == ENDING_STOPPED)
        return;
    g_ptr_array_add(run->ended, bulletin_hold(last));
    if (run->ended->len <= ENDED_LIMIT)
        return;
    for (guint i = 1; i < run->ended->len; i++) {
        if (worth(run->ended->pdata[i]) < worth(run->ended->pdata[victim]))
            victim = i;
    }
    g_ptr_array_remove_index(run->ended, victim);
    run->forgotten++;
}

static int suspects_first(gconstpointer left, gconstpointer right)
{
    const struct jvm_report *a = bulletin_jvm(*(struct bulletin *const *)left),
                            *b = bulletin_jvm(*(struct bulletin *const *)right);

    return jvm_has_suspect(b) - jvm_has_suspect(a) ?: a->identity.pid - b->identity.pid;
}

static struct report *gather(struct run *run)
{
    g_autoptr(GArray) members = fleet_view(run->fleet);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    g_autoptr(GHashTable) ledgers = g_hash_table_new(NULL, NULL);
    GPtrArray *bulletins = g_ptr_array_new_with_free_func(bulletin_release);

    for (guint i = 0; i < run->ended->len + members->len; i++) {
        struct bulletin *bulletin =
            i < run->ended->len ? run->ended->pdata[i]
                                : g_array_index(members, struct member_view, i - run->ended->len).bulletin;

        if (bulletin && g_hash_table_add(ledgers, bulletin->ledger))
            g_ptr_array_add(bulletins, bulletin_hold(bulletin));
    }
    g_ptr_array_sort(bulletins, suspects_first);
    return bulletins_report(bulletins);
}

static bool all_are_fresh(const struct run *run, enum detail detail, double since_s)
{
    g_autoptr(GArray) members = fleet_view(run->fleet);

    for (guint i = 0; i < members->len; i++) {
        const struct member_view *member = &g_array_index(members, struct member_view, i);

        if (member->bulletin && (member->bulletin->made_s < since_s || member->bulletin->detail < detail)) {
            fleet_ask(run->fleet, member->pid, detail);
            return false;
        }
    }
    return true;
}

/* Returns whether a signal is waiting. */
static bool pause_a_tick(const struct run *run)
{
    return poll(&(struct pollfd){.fd = run->signal_fd, .events = POLLIN}, 1, TICK_MS) > 0;
}

static struct report *gather_afresh(struct run *run)
{
    enum detail detail = publisher_needs_objects(run->publisher) ? DETAIL_OBJECTS : DETAIL_REPORT;
    double since_s = now_s();

    fleet_ask(run->fleet, 0, detail);
    while (!all_are_fresh(run, detail, since_s) && now_s() < since_s + FRESH_PATIENCE_S && !pause_a_tick(run))
        continue;
    return gather(run);
}

/* Takes over the report. */
static void publish(struct run *run, struct report *report)
{
    run->write_failed |= !publisher_write(run->publisher, report);
    report_free(report);
}

static enum exit_status follow(struct run *run)
{
    double interval_s = run->options->interval_s ?: INFINITY;
    double end_s = now_s() + (run->options->duration_s ?: INFINITY), next_report_s = now_s() + interval_s;
    enum exit_status status;
    struct report *last;

    console_say("Watching for JVMs. Ctrl-C stops and prints the report.");
    while (!pause_a_tick(run) && now_s() < end_s &&
           !(run->write_failed && !run->options->report_paths->len)) {
        if (now_s() >= next_report_s) {
            publish(run, gather_afresh(run));
            next_report_s = MAX(next_report_s + interval_s, now_s());
        } else if (publisher_wants_save(run->publisher)) {
            publisher_save(run->publisher, gather_afresh(run));
        }
    }
    stop_signals_allow_abort(stop_signals_arrived(run->signal_fd));
    guint refused = fleet_count_ever_refused(run->fleet);

    fleet_stop(run->fleet);
    last = gather(run);
    status = run->options->fail_on_leak ? leak_gate_judge(last, refused) : STATUS_DONE;
    publish(run, last);
    if (run->forgotten)
        console_say("%u JVMs that ended are left out: at most %d are kept, those with a suspect first.",
                    run->forgotten, ENDED_LIMIT);
    return run->write_failed ? STATUS_FAILED : status;
}

int all_command(const struct options *options)
{
    struct member_options members = options_for_members(options);
    struct run run = {options, .signal_fd = -1, .ended = g_ptr_array_new_with_free_func(bulletin_release)};
    enum exit_status status = STATUS_FAILED;
    g_autoptr(GError) error = NULL;

    g_mutex_init(&run.lock);
    if (kernel_check(&error) &&
        (run.publisher = publisher_open(options, options_for_formats(options), &error)) &&
        (run.signal_fd = stop_signals_open(&error)) >= 0) {
        members.ends_with_objects = publisher_needs_objects(run.publisher);
        members.on_end = keep_ended;
        members.context = &run;
        warn_of_unknown_pods(options);
        run.fleet = fleet_start(&options->selection, &members);
        status = follow(&run);
        close(run.signal_fd);
    } else {
        console_error(0, error);
    }
    publisher_free(run.publisher);
    fleet_free(run.fleet);
    g_ptr_array_unref(run.ended);
    g_mutex_clear(&run.lock);
    return status;
}
