#include "trace/budget/budget.h"

#include <glib.h>
#include <math.h>

#include "trace/budget/crews.h"

/* Three quarters of the budget are held back, but no more than this much of a raised one. */
#define ORDINARY_PART 0.25
#define MOST_HELD_BACK 0.015
/* For a share of 1. Prices are estimates, and include time in which a thread waited for a CPU. */
#define UNBOUNDED_SHARE 1000.0
/* The reserve holds so many seconds of the ordinary rate, and at least as much as it does by default. */
#define RESERVE_S 8.0
#define LEAST_RESERVE_S 0.04
/* Parts of a full reserve. */
#define POCKET_PART 0.04 /* what a crew keeps for itself, so that a flood of another's leaves it exact */
#define LARGEST_QUOTA_PART 0.4
#define COLLECTIONS_QUOTA_PART 0.6 /* they borrow nothing */
#define KEPT_FROM_SAMPLING_PART 0.35

#define REFILL_PART 0.1  /* of the ordinary rate, while the reserve is not full */
#define LEAST_PART 0.01  /* of it, for a crew that has been idle */
#define HEADROOM 1.5     /* over a crew's demand */
#define EXACT_WEIGHT 3.0 /* a crew that is still exact has more to lose */
#define QUOTA_PER_TOGGLE 3.0
#define SPOT_CHECK_WEIGHT 0.25 /* for handles whose total is not growing, shifts can show little */
#define ACQUISITION_WEIGHT 3.0
#define LISTED_PART 0.4 /* of what is held back */
#define OPENING_WEIGHT 0.33
#define OPENING_S 15.0
#define REPAID_PART 0.67 /* of what is held back */
#define MOST_OWED_S 1.0
#define FEWEST_CORES 0.5
#define CALM_AFTER_S 5.0
#define OVERDUE_AFTER_S 10.0
#define SHORTEST_PERIOD_S 1.0
#define SPARE_SPENT_IN_S 4.0
#define FEWEST_SAMPLES_PER_S 20.0

double lately(double average, double amount, double seconds)
{
    return seconds > 0 ? average + -expm1(-seconds) * (amount / seconds - average) : average;
}

static double whole_rate(const struct budget *budget)
{
    return budget->share * MAX(budget->cores, 1);
}

static double ordinary_rate(const struct budget *budget)
{
    return MAX(budget->share * ORDINARY_PART, budget->share - MOST_HELD_BACK) * MAX(budget->cores, 1);
}

static double full_reserve_s(const struct budget *budget)
{
    return MAX(ordinary_rate(budget) * RESERVE_S, LEAST_RESERVE_S);
}

static bool works_in_shifts(const struct account *account)
{
    return account->is_resting || account->worked_s < CALM_AFTER_S;
}

bool budget_works_in_shifts(const struct budget *budget, enum crew crew)
{
    return works_in_shifts(&budget->accounts[crew]);
}

static bool samples(enum crew crew)
{
    return crew == CREW_SAMPLES || crew == CREW_LARGE_SAMPLES;
}

/* At a spot check's rate, probes that came off late would rest for minutes. */
static bool is_overdue(const struct budget *budget, enum crew crew)
{
    return crew >= CREW_FIRST_OF_HANDLES && budget->accounts[crew].rested_s > OVERDUE_AFTER_S;
}

/* A break blurs a short trace most, so sampling is spared one at first, if that is enough to do it. */
static bool is_spared(const struct budget *budget, enum crew crew)
{
    const struct account *account = &budget->accounts[crew];

    return crew == CREW_SAMPLES && budget->age_s < OPENING_S && isinf(account->worked_s) &&
           !account->is_resting;
}

static bool acquires(enum crew crew)
{
    return crew >= CREW_FIRST_OF_HANDLES && crew == acquisitions_of(space_of(crew));
}

/* A handle's acquisition costs several times its release. Claims of less than 1 in all leave the rest
 * unspent. */
static double claim_on_held_back(const struct budget *budget, enum crew crew)
{
    const struct account *account = &budget->accounts[crew];

    if (account->is_idle)
        return 0;
    if (account->is_urgent || is_overdue(budget, crew))
        return acquires(crew) ? ACQUISITION_WEIGHT : 1;
    return is_spared(budget, crew) ? OPENING_WEIGHT : 0;
}

/* Where the JVM lists what is left, no release is missed in a rest, so short shifts will do. */
static double part_of_held_back(const struct budget *budget, enum crew crew, double claims)
{
    bool is_listed = acquires(crew) && budget->accounts[releases_of(space_of(crew))].is_idle;

    return MIN(claim_on_held_back(budget, crew) / MAX(claims, 1), is_listed ? LISTED_PART : 1);
}

static bool gets_held_back(const struct budget *budget, enum crew crew)
{
    return claim_on_held_back(budget, crew) > 0;
}

double budget_quota_s(const struct budget *budget, enum crew crew)
{
    const struct account *account = &budget->accounts[crew];
    double largest_s = full_reserve_s(budget) * LARGEST_QUOTA_PART;

    if (crew == CREW_COLLECTIONS)
        return full_reserve_s(budget) * COLLECTIONS_QUOTA_PART;
    if (!works_in_shifts(account))
        return largest_s;
    return MIN(MAX(account->rate * account->period_s, account->toggle_s * QUOTA_PER_TOGGLE), largest_s);
}

static double most_saved_s(const struct budget *budget, enum crew crew)
{
    bool saves_a_quota =
        works_in_shifts(&budget->accounts[crew]) || crew == CREW_COLLECTIONS || gets_held_back(budget, crew);

    return MAX(full_reserve_s(budget) * POCKET_PART, saves_a_quota ? budget_quota_s(budget, crew) : 0);
}

static double weight_of(const struct budget *budget, enum crew crew)
{
    const struct account *account = &budget->accounts[crew];

    if (samples(crew))
        return 1;
    if (!works_in_shifts(account))
        return EXACT_WEIGHT;
    return crew >= CREW_FIRST_OF_HANDLES && !account->is_urgent ? SPOT_CHECK_WEIGHT : 1;
}

static double need_of(const struct budget *budget, enum crew crew)
{
    const struct account *account = &budget->accounts[crew];

    if (account->is_idle)
        return 0;
    if (works_in_shifts(account) || account->wants_more)
        return INFINITY;
    return MAX(account->demand * HEADROOM, ordinary_rate(budget) * LEAST_PART);
}

/* Each crew in turn, from the one that needs least for its weight, gets what it needs or else its part of
 * what is left. Returns what none needed. */
static double share_out(struct budget *budget, double rate)
{
    bool is_served[CREWS] = {[CREW_COLLECTIONS] = true};

    for (int served = 1; served < CREWS; served++) {
        enum crew next = CREWS;
        double weights = 0;

        for (enum crew crew = 0; crew < CREWS; crew++) {
            if (is_served[crew])
                continue;
            weights += weight_of(budget, crew);
            if (next == CREWS || need_of(budget, crew) / weight_of(budget, crew) <
                                     need_of(budget, next) / weight_of(budget, next))
                next = crew;
        }
        budget->accounts[next].rate = MIN(need_of(budget, next), rate * weight_of(budget, next) / weights);
        rate -= budget->accounts[next].rate;
        is_served[next] = true;
    }
    return rate;
}

/* Nothing can be followed without the collections, so they come first. */
static void set_rates(struct budget *budget)
{
    struct account *collections = &budget->accounts[CREW_COLLECTIONS];
    double left, ordinary, refill, claims = 0;

    collections->rate = whole_rate(budget) - ordinary_rate(budget) * REFILL_PART;
    left = whole_rate(budget) -
           (works_in_shifts(collections) ? collections->rate : MIN(collections->demand, collections->rate));
    ordinary = MIN(ordinary_rate(budget), left);
    refill = budget->reserve_s < full_reserve_s(budget) ? ordinary * REFILL_PART : 0;
    budget->refill = refill + share_out(budget, ordinary - refill);
    for (enum crew crew = 0; crew < CREWS; crew++) {
        /* A whole core's share is there to keep a quiet JVM exact. Estimates take that of the CPU that it
         * uses. */
        if (crew != CREW_COLLECTIONS && isinf(need_of(budget, crew)))
            budget->accounts[crew].rate *= CLAMP(budget->cores, FEWEST_CORES, 1);
        claims += claim_on_held_back(budget, crew);
    }
    budget->for_sampling = budget->accounts[CREW_SAMPLES].rate + budget->accounts[CREW_LARGE_SAMPLES].rate;
    budget->repayment = budget->owed_s > 0 ? (left - ordinary) * REPAID_PART : 0;
    left -= budget->repayment;
    for (enum crew crew = 0; crew < CREWS; crew++)
        budget->accounts[crew].rate += (left - ordinary) * part_of_held_back(budget, crew, claims);
}

struct budget budget_new(double share)
{
    struct budget budget = {.share = share < 1 ? share : UNBOUNDED_SHARE, .cores = 1};

    budget.reserve_s = full_reserve_s(&budget);
    for (enum crew crew = 0; crew < CREWS; crew++) {
        budget.accounts[crew] = (struct account){.worked_s = INFINITY,
                                                 .wants_more = crew == CREW_SAMPLES,
                                                 .is_idle = crew_is_armed_by_growth(crew)};
        budget.accounts[crew].balance_s = crew == CREW_COLLECTIONS        ? most_saved_s(&budget, crew)
                                          : budget.accounts[crew].is_idle ? 0
                                                                          : budget.reserve_s * POCKET_PART;
    }
    set_rates(&budget);
    return budget;
}

void budget_review(struct budget *budget, const struct spending *spending)
{
    budget->cores = lately(budget->cores, spending->jvm_s, spending->seconds);
    budget->age_s += spending->seconds;
    budget->reserve_s += budget->refill * spending->seconds;
    budget->owed_s =
        CLAMP(budget->owed_s + spending->delayed_s - budget->repayment * spending->seconds, 0, MOST_OWED_S);
    for (enum crew crew = 0; crew < CREWS; crew++) {
        struct account *account = &budget->accounts[crew];
        double surplus_s;

        account->demand = lately(account->demand, spending->spent_s[crew], spending->seconds);
        account->worked_s += spending->seconds;
        account->rested_s += account->is_resting ? spending->seconds : 0;
        account->balance_s +=
            account->rate * spending->seconds - spending->spent_s[crew] + spending->borrowed_s[crew];
        surplus_s = MAX(account->balance_s - most_saved_s(budget, crew), 0);
        account->balance_s -= surplus_s;
        budget->reserve_s -= spending->borrowed_s[crew];
        if (crew != CREW_COLLECTIONS && !account->is_idle && !gets_held_back(budget, crew))
            budget->reserve_s += surplus_s;
    }
    budget->reserve_s = MIN(budget->reserve_s, full_reserve_s(budget));
    set_rates(budget);
}

void budget_begin_rest(struct budget *budget, enum crew crew, double chance)
{
    budget->accounts[crew].is_resting = true;
    budget->accounts[crew].period_s = SHORTEST_PERIOD_S * (1 + chance);
    set_rates(budget);
}

double budget_rest_left_s(const struct budget *budget, enum crew crew)
{
    const struct account *account = &budget->accounts[crew];

    return MAX(budget_quota_s(budget, crew) - account->balance_s, 0) / account->rate;
}

void budget_end_rest(struct budget *budget, enum crew crew)
{
    budget->accounts[crew].is_resting = false;
    budget->accounts[crew].worked_s = budget->accounts[crew].rested_s = 0;
}

void budget_forgive(struct budget *budget, enum crew crew)
{
    budget->accounts[crew].balance_s = full_reserve_s(budget) * POCKET_PART;
}

double budget_reserve_floor_s(const struct budget *budget, enum crew crew)
{
    if (works_in_shifts(&budget->accounts[crew]) || crew == CREW_COLLECTIONS)
        return 2 * full_reserve_s(budget);
    return samples(crew) ? full_reserve_s(budget) * KEPT_FROM_SAMPLING_PART : 0;
}

/* Walks get at least half: below that, a break in sampling buys more samples than it loses. What is held back
 * pays only for traps. */
double budget_samples_per_s(const struct budget *budget, double traps, double walk_s)
{
    double rate = budget->for_sampling * (1 - REFILL_PART);
    double spare_s = MAX(budget->reserve_s - budget_reserve_floor_s(budget, CREW_SAMPLES), 0);

    if (!gets_held_back(budget, CREW_SAMPLES))
        rate = works_in_shifts(&budget->accounts[CREW_SAMPLES]) ? rate / 2 : MAX(rate - traps, rate / 2);
    return CLAMP((rate + spare_s / SPARE_SPENT_IN_S) / walk_s, FEWEST_SAMPLES_PER_S, MOST_SAMPLES_PER_S);
}
