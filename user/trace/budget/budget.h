/* Divides --max-cpu among the crews of probes. This is arithmetic alone: the steward carries it out.
 *
 * Each crew earns time at a rate of its own. Most of the budget is held back, for following collections and
 * for a resource whose total is growing; the crews share the remainder on an ordinary day. One that needs
 * more than it has earned borrows from a reserve, which is what keeps a burst exact, and is small enough to
 * spoil no single second. When that is gone the crew rests until it has earned a quota, and so works in
 * shifts. */
#pragma once

#include "bpf/contract.h"

struct account {
    double balance_s; /* earned and not yet spent; a debt is negative */
    double rate;      /* at which it earns, in cores */
    double demand;    /* at which it has lately spent */
    double toggle_s;  /* what it last cost to take its probes off and put them back */
    double period_s;  /* of its next rest and shift */
    double worked_s;  /* since its last rest; infinite before the first */
    double rested_s;  /* in its present rest */
    bool is_resting;
    bool wants_more; /* it passes over what it has no time for, and so never seems to need more */
    bool is_idle;    /* it has no probes, or none that are wanted */
    bool is_urgent;  /* the total of its resource keeps growing */
};

struct budget {
    double share;
    double age_s;
    double cores;             /* that the JVM has lately kept busy */
    double for_sampling;      /* its part of the ordinary rate */
    double reserve_s, refill; /* the rate that goes to the reserve */
    double owed_s, repayment; /* for surveys' delays, and its rate */
    struct account accounts[CREWS];
};

/* Since the last review. */
struct spending {
    double seconds, jvm_s;
    double delayed_s;                         /* by surveys */
    double spent_s[CREWS], borrowed_s[CREWS]; /* the first includes the second */
};

struct budget budget_new(double share);
void budget_review(struct budget *budget, const struct spending *spending);

/* `chance` is from 0 to 1, so that shifts cannot keep step with the program. */
void budget_begin_rest(struct budget *budget, enum crew crew, double chance);
/* How much longer it has to last; 0 if it may end. */
double budget_rest_left_s(const struct budget *budget, enum crew crew);
void budget_end_rest(struct budget *budget, enum crew crew);
/* For a crew that has been made cheaper, in place of a rest. */
void budget_forgive(struct budget *budget, enum crew crew);

bool budget_works_in_shifts(const struct budget *budget, enum crew crew);
double budget_quota_s(const struct budget *budget, enum crew crew);
/* The crew may borrow what the reserve holds above this. */
double budget_reserve_floor_s(const struct budget *budget, enum crew crew);

/* How many samples a second can have a stack walk, beside traps that take this share of a core. */
double budget_samples_per_s(const struct budget *budget, double traps, double walk_s);

/* An average that forgets in about a second. */
double lately(double average, double amount, double seconds);
