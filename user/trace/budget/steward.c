#include "trace/budget/steward.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/budget/crews.h"
#include "trace/budget/easing.h"

#define REVIEW_INTERVAL_S 1.0
#define SHORTEST_WAIT_S 0.02
#define MAKING_UP_S 3.0 /* a shift that lasts longer no longer shows what the program did in the rest */
#define LEAST_QUOTA_S 1e-4
#define LONGEST_STRETCH 10000.0
#define DISARM_AFTER_S 120.0 /* without growth */
#define UNSAFE_FIRST_S 20.0

struct shift {
    uint64_t spent_ns, borrowed_ns; /* at the last review */
    double marked_s, pace;       /* when its shift or rest began, and how fast it spent in the last shift */
    uint64_t marked_ns;          /* what it had spent by then */
    double toggle_s, unbilled_s; /* our own time in taking it off and putting it back */
    double retry_s, armed_since_s, armed_until_s;
    gint is_urgent;
};

struct steward {
    struct probes *probes;
    const struct process *process;
    struct ring_buffer *alarms;
    int stop_fd;
    GThread *thread;
    struct budget budget;
    struct easing easing;
    struct shift shifts[CREWS];
    double reviewed_s, jvm_s;
    uint64_t delayed_ns; /* since the last review; atomic */
    int64_t granted_ns;  /* all that the kernel's reserve was ever given */
};

static volatile struct meter *meter_of(const struct steward *steward, enum crew crew)
{
    return &steward->probes->state->budget.meters[crew];
}

/* Each call of Unsafe's is one of malloc too. If those come too fast, they have the budget to themselves at
 * first. */
static bool is_unwanted(const struct steward *steward, enum crew crew, double time_s)
{
    const struct shift *shift = &steward->shifts[crew];

    return crew_is_armed_by_growth(crew) &&
           (time_s > shift->armed_until_s || !probes_has_crew(steward->probes, crew) ||
            (space_of(crew) == SPACE_MALLOC && time_s < shift->armed_since_s + UNSAFE_FIRST_S &&
             budget_works_in_shifts(&steward->budget, releases_of(SPACE_MEMORY))));
}

static struct spending read_meters(struct steward *steward)
{
    double time_s = now_s(), jvm_s = process_cpu_time_s(steward->process);
    struct spending spending = {time_s - steward->reviewed_s, .jvm_s = MAX(jvm_s - steward->jvm_s, 0)};

    spending.delayed_s = in_seconds(__atomic_exchange_n(&steward->delayed_ns, 0, __ATOMIC_RELAXED));
    steward->reviewed_s = time_s;
    steward->jvm_s = jvm_s;
    for (enum crew crew = 0; crew < CREWS; crew++) {
        struct shift *shift = &steward->shifts[crew];
        uint64_t borrowed_ns = meter_of(steward, crew)->borrowed_ns,
                 spent_ns = meter_of(steward, crew)->spent_ns;

        spending.spent_s[crew] = in_seconds(spent_ns - shift->spent_ns) + shift->unbilled_s;
        spending.borrowed_s[crew] = in_seconds(borrowed_ns - shift->borrowed_ns);
        shift->spent_ns = spent_ns;
        shift->borrowed_ns = borrowed_ns;
        shift->unbilled_s = 0;
        steward->budget.accounts[crew].is_urgent = g_atomic_int_get(&shift->is_urgent);
        if (time_s > shift->armed_until_s)
            shift->armed_since_s = time_s;
        if (steward->budget.accounts[crew].is_urgent)
            shift->armed_until_s = time_s + DISARM_AFTER_S;
        steward->budget.accounts[crew].is_idle = is_unwanted(steward, crew, time_s);
    }
    return spending;
}

/* In this order, a probe that reads a limit meanwhile errs on the generous side. */
static void set_limit(const struct steward *steward, enum crew crew)
{
    const struct account *account = &steward->budget.accounts[crew];
    const struct shift *shift = &steward->shifts[crew];
    volatile struct meter *meter = meter_of(steward, crew);

    meter->limit_ns = shift->spent_ns - shift->borrowed_ns + llround(account->balance_s * 1e9);
    meter->limit_at_ns = in_ns(steward->reviewed_s);
    meter->earns_ns_per_ms = in_ns(account->rate / 1000);
    meter->reserve_floor_ns = (int64_t)in_ns(budget_reserve_floor_s(&steward->budget, crew));
    meter->grace_ns =
        crew_rules(crew).has_grace ? in_ns(budget_quota_s(&steward->budget, crew)) / GRACE_FRACTION : 0;
}

static void set_limits(struct steward *steward)
{
    int64_t granted_ns = llround(steward->budget.reserve_s * 1e9);

    for (enum crew crew = 0; crew < CREWS; crew++) {
        set_limit(steward, crew);
        granted_ns += (int64_t)steward->shifts[crew].borrowed_ns;
    }
    __atomic_fetch_add(&steward->probes->state->budget.reserve_ns, granted_ns - steward->granted_ns,
                       __ATOMIC_SEQ_CST);
    steward->granted_ns = granted_ns;
}

static void mark(struct steward *steward, enum crew crew)
{
    steward->shifts[crew].marked_s = steward->reviewed_s;
    steward->shifts[crew].marked_ns = steward->shifts[crew].spent_ns;
}

static void begin_rest(struct steward *steward, enum crew crew)
{
    struct shift *shift = &steward->shifts[crew];

    meter_of(steward, crew)->phase = PHASE_RESTING;
    meter_of(steward, crew)->rests++;
    if (crew_rules(crew).begin_rest)
        crew_rules(crew).begin_rest(steward->probes->state);
    probes_take_off(steward->probes, crew);
    shift->pace = in_seconds(shift->spent_ns - shift->marked_ns) / (steward->reviewed_s - shift->marked_s);
    mark(steward, crew);
    budget_begin_rest(&steward->budget, crew, g_random_double());
}

static void bill_toggle(struct shift *shift, double seconds)
{
    shift->unbilled_s += seconds;
    shift->toggle_s += seconds;
}

/* A crew that rested for another's sake has a shift as short as that one's. */
static void plan_making_up(struct steward *steward, enum crew crew)
{
    const struct shift *shift = &steward->shifts[crew];
    volatile struct meter *meter = meter_of(steward, crew),
                          *needed = meter_of(steward, crew_rules(crew).needs);
    double quota_s = MAX(steward->budget.accounts[crew].balance_s, LEAST_QUOTA_S);
    double stretch = (steward->reviewed_s - shift->marked_s) * shift->pace / quota_s;
    uint64_t until_ns = in_ns(steward->reviewed_s + MAKING_UP_S);

    meter->stretch = lround(MIN(stretch, LONGEST_STRETCH) * STRETCH_PARTS);
    if (needed->makes_up_until_ns == until_ns)
        meter->stretch = MAX(meter->stretch, needed->stretch);
    meter->rest_ns = in_ns(steward->reviewed_s - shift->marked_s);
    meter->quota_from_ns = meter->spent_ns;
    meter->quota_ns = in_ns(quota_s);
    meter->makes_up_until_ns = until_ns;
    meter->shift_at_ns = now_ns();
}

static bool put_on(struct steward *steward, enum crew crew)
{
    double began_s = thread_cpu_s();
    bool is_on = probes_put_on(steward->probes, crew, process_pid(steward->process));

    bill_toggle(&steward->shifts[crew], thread_cpu_s() - began_s);
    return is_on;
}

static void end_rest(struct steward *steward, enum crew crew)
{
    struct shift *shift = &steward->shifts[crew];
    volatile struct state *state = steward->probes->state;

    if (!put_on(steward, crew)) {
        state->budget.refusals++;
        probes_take_off(steward->probes, crew);
        shift->retry_s = steward->reviewed_s + REVIEW_INTERVAL_S;
        return;
    }
    if (crew_rules(crew).end_rest)
        crew_rules(crew).end_rest(state);
    plan_making_up(steward, crew);
    mark(steward, crew);
    steward->budget.accounts[crew].toggle_s = shift->toggle_s;
    shift->toggle_s = 0;
    budget_end_rest(&steward->budget, crew);
    set_limit(steward, crew);
    meter_of(steward, crew)->shift += meter_of(steward, crew)->rests > 0;
    __atomic_store_n(&meter_of(steward, crew)->phase, PHASE_WORKING, __ATOMIC_RELEASE);
}

static bool lacks_what_it_needs(const struct steward *steward, enum crew crew)
{
    return crew_rules(crew).needs != crew && steward->budget.accounts[crew_rules(crew).needs].is_resting;
}

static void review_work(struct steward *steward, enum crew crew)
{
    volatile struct meter *meter = meter_of(steward, crew);

    if (meter->phase == PHASE_WORKING && !lacks_what_it_needs(steward, crew) &&
        !steward->budget.accounts[crew].is_idle) {
        if (steward->reviewed_s - steward->shifts[crew].marked_s > MAKING_UP_S)
            mark(steward, crew);
    } else if (crew == CREW_COLLECTIONS &&
               easing_shrink_tables(&steward->easing, &steward->budget, steward->probes->state)) {
        set_limit(steward, crew);
        meter->phase = PHASE_WORKING;
    } else {
        begin_rest(steward, crew);
    }
}

/* The shift of the crew that it needs may be over before it has earned a whole quota. */
static bool may_join(const struct steward *steward, enum crew crew)
{
    const struct account *account = &steward->budget.accounts[crew];

    return crew_rules(crew).needs != crew && !steward->budget.accounts[crew_rules(crew).needs].worked_s &&
           account->balance_s > account->toggle_s;
}

/* Returns how soon to look again. */
static double review_rest(struct steward *steward, enum crew crew)
{
    struct shift *shift = &steward->shifts[crew];
    double left_s = MAX(budget_rest_left_s(&steward->budget, crew), shift->retry_s - steward->reviewed_s),
           cpu_s;

    if (!probes_are_off(steward->probes, crew, &cpu_s))
        return left_s;
    bill_toggle(shift, cpu_s);
    if (crew_rules(crew).begin_rest)
        crew_rules(crew).begin_rest(steward->probes->state);
    /* No shift makes up for the time in which its account did not grow. */
    if (steward->budget.accounts[crew].is_idle)
        mark(steward, crew);
    if (lacks_what_it_needs(steward, crew) || steward->budget.accounts[crew].is_idle)
        return INFINITY;
    if (left_s > SHORTEST_WAIT_S && !may_join(steward, crew))
        return left_s;
    end_rest(steward, crew);
    return INFINITY;
}

static double review(struct steward *steward)
{
    struct spending spending = read_meters(steward);
    volatile struct state *state = steward->probes->state;
    double wait_s = REVIEW_INTERVAL_S;

    budget_review(&steward->budget, &spending);
    easing_note_passes(&steward->easing, state, spending.seconds);
    for (enum crew crew = 0; crew < CREWS; crew++) {
        if (probes_has_crew(steward->probes, crew) && !steward->budget.accounts[crew].is_resting)
            review_work(steward, crew);
    }
    set_limits(steward);
    for (enum crew crew = 0; crew < CREWS; crew++) {
        if (steward->budget.accounts[crew].is_resting)
            wait_s = fmin(wait_s, review_rest(steward, crew));
    }
    easing_review(&steward->easing, &steward->budget, state, spending.seconds,
                  steward->probes->settings->max_objects);
    return MAX(wait_s, SHORTEST_WAIT_S);
}

static gpointer run(gpointer context)
{
    struct steward *steward = context;
    struct pollfd sources[] = {
        {.fd = steward->stop_fd, .events = POLLIN},
        {.fd = ring_buffer__epoll_fd(steward->alarms), .events = POLLIN},
    };
    double wait_s = REVIEW_INTERVAL_S;

    /* The threads that take probes off inherit this. Without CAP_SYS_NICE it fails. */
    setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);
    while (TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), (int)ceil(wait_s * 1000))) >= 0 &&
           !sources[0].revents && process_is_alive(steward->process)) {
        ring_buffer__consume(steward->alarms);
        wait_s = review(steward);
    }
    return NULL;
}

static int ignore_alarm(void *context G_GNUC_UNUSED, void *data G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
    return 0;
}

static bool start(struct steward *steward, GError **error)
{
    steward->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (steward->stop_fd >= 0)
        steward->alarms = ring_buffer__new(steward->probes->alarms_fd, ignore_alarm, NULL, NULL);
    if (!steward->alarms)
        return fail(error,
                    "cannot open the ring buffer of alarms (%s). Check the limits on memory and open files.",
                    g_strerror(errno));
    read_meters(steward);
    set_limits(steward);
    for (enum crew crew = 0; crew < CREWS; crew++) {
        mark(steward, crew);
        if (crew_is_armed_by_growth(crew) && probes_has_crew(steward->probes, crew)) {
            meter_of(steward, crew)->phase = PHASE_UNARMED;
            budget_begin_rest(&steward->budget, crew, 0);
        } else if (crew == CREW_UNLOADING && !probes_has_crew(steward->probes, crew)) {
            meter_of(steward, crew)->phase = PHASE_UNARMED; /* so nothing is remembered of any code */
        } else if (!probes_put_on(steward->probes, crew, process_pid(steward->process))) {
            return probes_refused(error, "attach a probe");
        }
    }
    steward->thread = g_thread_new("steward", run, steward);
    return true;
}

struct steward *steward_start(struct probes *probes, const struct process *process, double max_cpu_share,
                              GError **error)
{
    struct steward *steward = g_new(struct steward, 1);

    *steward = (struct steward){probes, process, .stop_fd = -1, .budget = budget_new(max_cpu_share)};
    if (probes_are_loaded(probes) && !start(steward, error))
        g_clear_pointer(&steward, steward_free);
    return steward;
}

void steward_free(struct steward *steward)
{
    if (!steward)
        return;
    if (steward->thread) {
        eventfd_write(steward->stop_fd, 1);
        g_thread_join(steward->thread);
    }
    if (steward->stop_fd >= 0)
        close(steward->stop_fd);
    ring_buffer__free(steward->alarms);
    g_free(steward);
}

void steward_urge(struct steward *steward, enum crew crew, bool is_urgent)
{
    g_atomic_int_set(&steward->shifts[crew].is_urgent, is_urgent);
}

void steward_charge_delay(struct steward *steward, double seconds)
{
    __atomic_fetch_add(&steward->delayed_ns, (uint64_t)(seconds * 1e9), __ATOMIC_RELAXED);
}
