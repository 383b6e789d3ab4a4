#include "fleet/member.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "fleet/start_up.h"
#include "fleet/turns.h"
#include "runtime/runtime.h"
#include "target/kernel.h"
#include "target/placement.h"

#define BULLETIN_INTERVAL_S 4.0
#define BULLETIN_REST_FACTOR 200 /* times as long as it took to make */
#define LONGEST_BULLETIN_INTERVAL_S 60.0
#define ASKING_REST_FACTOR 10
#define ASKING_INTERVAL_S 1.0 /* however often it is asked */
#define SUSPICION_LASTS_S 900.0
#define DUMP_REST_S 30.0 /* so that one JVM's dumps do not push out every other capture */
#define USUAL_START_S 5.0
#define SLOW_START_S 60.0

enum {
    ENDING_MS = 1000,
    EXEC_POLL_MS = 1000,
    PEEKS = 4,
    PEEK_REST_MS = 250,
    START_POLL_MS = 100,
    NAMING_PATIENCE_MS = 300 * 1000,
};

struct member {
    pid_t pid;
    const struct member_options *options;
    struct process *process;
    GThread *thread;
    int wake_fd;
    gint is_stopping, is_done;
    gint asked; /* 1 + an enum detail, or 0 */
    struct earlier_traces earlier;

    GMutex lock; /* of these two */
    struct bulletin *latest;
    char *refusal;
};

/* One attach. */
struct stint {
    struct member *member;
    struct ledger **ledger;
    struct tracer_options options;
    struct tracer *tracer;
    GError *error;               /* of the attach */
    struct bulletin *suspicious; /* the latest that had a suspect */
    double next_bulletin_s, next_answer_s, next_dump_s;
    uint64_t dumps_told;
};

static bool is_wanted(const struct member *member)
{
    return !g_atomic_int_get(&member->is_stopping) && process_is_alive(member->process);
}

/* Ends early when the process does, or the member is woken. */
static void rest(const struct member *member, int milliseconds)
{
    struct pollfd ends[] = {{.fd = process_exit_fd(member->process), .events = POLLIN},
                            {.fd = member->wake_fd, .events = POLLIN}};
    eventfd_t wakes;

    poll(ends, G_N_ELEMENTS(ends), milliseconds);
    eventfd_read(member->wake_fd, &wakes);
}

static void set_refusal(struct member *member, const char *reason)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&member->lock);

    g_free(member->refusal);
    member->refusal = g_strdup(reason);
    g_clear_pointer(&member->latest, bulletin_release);
}

static void tell_refusal(struct member *member, const char *reason)
{
    struct names *names = names_new();
    struct placement placement = placement_of(member->pid, names);
    g_autoptr(GError) error = NULL;

    fail(&error, "%s", reason);
    if (placement.pod)
        g_prefix_error(&error, "in pod %s/%s, container %s: ", placement.pod_namespace, placement.pod,
                       placement.container);
    names_free(names);
    member->options->on_refusal(member->options->context, member->pid, error);
    set_refusal(member, error->message);
}

/* A libjvm.so that is still being loaded cannot be read yet. */
static struct runtime *peek(const struct member *member)
{
    struct runtime *jvm = NULL;

    for (int i = 0; i < PEEKS && !jvm && is_wanted(member); i++) {
        rest(member, i * PEEK_REST_MS);
        turn_take();
        jvm = runtime_peek(member->pid, NULL);
        turn_give_back();
    }
    return jvm;
}

/* True also if there is no telling: the attach will say why. */
static bool starts_within(const struct member *member, double seconds)
{
    struct runtime *jvm = peek(member);
    double deadline_s = now_s() + seconds;
    bool is_starting;

    while ((is_starting = jvm && runtime_is_starting(jvm) && is_wanted(member)) && now_s() < deadline_s)
        rest(member, START_POLL_MS);
    runtime_free(jvm);
    return !is_starting;
}

/* Under a CPU limit, or with a large heap to touch, a start can take minutes. It holds no turn meanwhile. */
static void await_start(struct member *member)
{
    if (starts_within(member, USUAL_START_S))
        return;
    tell_refusal(member, "its JVM has not finished starting. It will be traced once it has.");
    while (!starts_within(member, SLOW_START_S))
        continue;
    set_refusal(member, NULL);
}

static void attach_in_turn(struct stint *stint)
{
    const struct member *member = stint->member;

    turn_take();
    /* The pid may have passed to another process since it was chosen. */
    if (is_wanted(member))
        stint->tracer = tracer_attach(member->pid, &stint->options, *stint->ledger, &stint->error);
    turn_give_back();
    if (!process_is_alive(member->process))
        g_clear_pointer(&stint->tracer, tracer_free);
}

static bool is_stint_wanted(void *stint)
{
    return is_wanted(((struct stint *)stint)->member);
}

/* It cannot be ending by itself, so a refusal is told at once. */
static void attach_while_held(void *context)
{
    struct stint *stint = context;
    struct member *member = stint->member;

    attach_in_turn(stint);
    if (stint->error && process_is_alive(member->process)) {
        tell_refusal(member, stint->error->message);
        if (member->pid == member->options->program)
            kill(member->pid, SIGKILL);
    }
    g_clear_error(&stint->error);
}

/* Returns whether a JVM that we started may have begun its main class. */
static bool attach(struct stint *stint)
{
    bool needs_hold = stint->options.is_started && kernel_check(NULL);
    enum hold_outcome outcome =
        needs_hold ? start_up_hold(stint->member->pid, is_stint_wanted, attach_while_held, stint)
                   : HOLD_REFUSED;

    if (outcome == HOLD_REFUSED && !stint->member->earlier.count)
        await_start(stint->member);
    if (outcome == HOLD_REFUSED)
        attach_in_turn(stint);
    return needs_hold && outcome != HOLD_IN_TIME;
}

/* The kubelet may name a container after its JVM has been attached. */
static void complete_placement(const struct stint *stint)
{
    struct jvm_identity identity = ledger_history(*stint->ledger)->identity;
    struct placement placement;

    if (!placement_is_incomplete(&identity.placement) ||
        g_get_real_time() / 1000 - identity.attached_unix_ms > NAMING_PATIENCE_MS)
        return;
    placement = placement_of(identity.pid, ledger_names(*stint->ledger));
    if (placement.pod && process_is_alive(stint->member->process)) {
        identity.placement = placement;
        ledger_identify(*stint->ledger, identity);
    }
}

static void publish(struct stint *stint, enum detail detail)
{
    struct member *member = stint->member;
    struct bulletin *bulletin, *outdated;

    complete_placement(stint);
    bulletin = bulletin_new(stint->ledger, member->options->filter, detail, &member->earlier);
    stint->next_bulletin_s =
        now_s() + MAX(BULLETIN_INTERVAL_S,
                      MIN((now_s() - bulletin->made_s) * BULLETIN_REST_FACTOR, LONGEST_BULLETIN_INTERVAL_S));
    if ((report_has_suspect(bulletin->report) && !stint->options.is_started) ||
        (stint->suspicious && now_s() - stint->suspicious->made_s > SUSPICION_LASTS_S)) {
        bulletin_release(stint->suspicious);
        stint->suspicious = report_has_suspect(bulletin->report) ? bulletin_hold(bulletin) : NULL;
    }
    g_mutex_lock(&member->lock);
    outdated = member->latest;
    member->latest = bulletin;
    g_mutex_unlock(&member->lock);
    bulletin_release(outdated);
}

static void answer(struct stint *stint)
{
    gint asked = now_s() >= stint->next_answer_s ? g_atomic_int_exchange(&stint->member->asked, 0) : 0;
    double began_s = now_s();

    if (!asked)
        return;
    tracer_snapshot(stint->tracer, asked - 1);
    publish(stint, asked - 1);
    stint->next_answer_s = now_s() + MAX(ASKING_INTERVAL_S, (now_s() - began_s) * ASKING_REST_FACTOR);
}

static bool has_new_dump(const struct stint *stint)
{
    return stint->member->options->on_dump &&
           ledger_history(*stint->ledger)->dumps_recorded != stint->dumps_told;
}

static void tell_of_dump(struct stint *stint)
{
    struct member *member = stint->member;

    stint->dumps_told = ledger_history(*stint->ledger)->dumps_recorded;
    stint->next_dump_s = now_s() + DUMP_REST_S * stint->options.is_frugal;
    member->options->on_dump(member->options->context, member->latest);
}

static enum ending follow(struct stint *stint)
{
    struct member *member = stint->member;
    eventfd_t wakes;

    while (!g_atomic_int_get(&member->is_stopping)) {
        enum tracer_progress progress = tracer_step(stint->tracer, member->wake_fd, INFINITY, DETAIL_REPORT);

        eventfd_read(member->wake_fd, &wakes);
        if (progress == TRACER_JVM_ENDED)
            return ENDING_JVM_ENDED;
        if (progress == TRACER_RECORDED && now_s() >= stint->next_bulletin_s)
            publish(stint, DETAIL_REPORT);
        if (has_new_dump(stint) && now_s() >= stint->next_dump_s) {
            tracer_snapshot(stint->tracer, DETAIL_OBJECTS);
            publish(stint, DETAIL_OBJECTS);
            tell_of_dump(stint);
        }
        answer(stint);
        if (ledger_is_full(*stint->ledger) && !stint->suspicious && !stint->options.is_started)
            return ENDING_STARTS_ANEW;
    }
    return ENDING_STOPPED;
}

static void refuse(struct member *member, const GError *error)
{
    tell_refusal(member, error->message);
    while (is_wanted(member))
        rest(member, EXEC_POLL_MS);
}

/* A JVM that is out of memory can grow no further, so its last report may be the one that finds no leak.
 * Returns whether to attach again, with an empty ledger. */
static bool finish(struct stint *stint, enum ending ending)
{
    struct member *member = stint->member;
    enum detail detail = member->options->ends_with_objects ? DETAIL_OBJECTS : DETAIL_REPORT;

    tracer_finish(stint->tracer, detail);
    g_clear_pointer(&stint->tracer, tracer_free);
    publish(stint, detail);
    if (bulletin_jvm(member->latest)->jvm_ended)
        ending = ENDING_JVM_ENDED;
    else if (g_atomic_int_get(&member->is_stopping))
        ending = ENDING_STOPPED;
    if (has_new_dump(stint))
        tell_of_dump(stint);
    member->options->on_end(member->options->context, stint->suspicious ?: member->latest, ending);
    if (ending != ENDING_STARTS_ANEW)
        return false;
    earlier_traces_add(&member->earlier, bulletin_jvm(member->latest));
    member->options->on_restart(member->options->context, member->pid);
    return true;
}

static bool serve_stint(struct member *member)
{
    const struct member_options *options = member->options;
    struct stint stint = {member, shared_ledger_new(options->tracer.is_frugal), options->tracer,
                          .tracer = NULL};
    bool goes_on = false, is_late;

    if (options->tracer.on_birth)
        stint.options.context = options->open_births(options->context, *stint.ledger);
    is_late = attach(&stint);
    if (stint.tracer) {
        options->on_attach(options->context, &ledger_history(*stint.ledger)->identity, is_late);
        goes_on = finish(&stint, follow(&stint));
    }
    if (options->tracer.on_birth)
        options->close_births(stint.options.context);
    bulletin_release(stint.suspicious);
    shared_ledger_release(stint.ledger);
    /* One that is ending loses its memory a moment before it counts as ended. */
    if (stint.error &&
        poll(&(struct pollfd){.fd = process_exit_fd(member->process), .events = POLLIN}, 1, ENDING_MS) == 0 &&
        process_is_alive(member->process))
        refuse(member, stint.error);
    g_clear_error(&stint.error);
    return goes_on;
}

static gpointer run(gpointer context)
{
    struct member *member = context;

    while (serve_stint(member))
        continue;
    g_atomic_int_set(&member->is_done, true);
    return NULL;
}

struct member *member_start(struct process *process, const struct member_options *options)
{
    struct member *member = g_new(struct member, 1);

    *member = (struct member){process_pid(process), options, process,
                              .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    g_mutex_init(&member->lock);
    member->thread = g_thread_new("member", run, member);
    return member;
}

void member_stop(struct member *member)
{
    g_atomic_int_set(&member->is_stopping, true);
    eventfd_write(member->wake_fd, 1);
}

void member_join(struct member *member)
{
    if (member->thread)
        g_thread_join(g_steal_pointer(&member->thread));
}

void member_free(struct member *member)
{
    member_join(member);
    bulletin_release(member->latest);
    g_free(member->refusal);
    g_mutex_clear(&member->lock);
    close(member->wake_fd);
    process_free(member->process);
    g_free(member);
}

pid_t member_pid(const struct member *member)
{
    return member->pid;
}

bool member_is_done(struct member *member)
{
    return g_atomic_int_get(&member->is_done);
}

bool member_is_refused(struct member *member)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&member->lock);

    return member->refusal;
}

struct member_view member_view(struct member *member)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&member->lock);

    return (struct member_view){member->pid, bulletin_hold(member->latest), g_strdup(member->refusal)};
}

void member_ask(struct member *member, enum detail detail)
{
    if (g_atomic_int_get(&member->asked) <= (gint)detail) {
        g_atomic_int_set(&member->asked, detail + 1);
        eventfd_write(member->wake_fd, 1);
    }
}
