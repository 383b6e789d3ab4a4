/* An explanation is a set of parties, and its misfit is how far their sum lies from the total, in squared
 * standard deviations. A party is judged by the best explanation with it against the best without. */
#include "ledger/shares.h"

#include <math.h>
#include <stdbool.h>

#define FIT_DEVIATIONS 2.0
/* Even an exact total is blurred by this share, by whatever else the program does. */
#define TOTAL_BLUR 0.05
/* The rest of a rise may be an estimate that reads high, or be offset by older objects that die. */
#define LEAST_SHOWN (2.0 / 3)
/* That, and unseen sites, make large misfits likelier than chance would. They flatten out from about here. */
#define LARGE_MISFIT 8.0
#define DECISIVE_MISFIT 2.5

enum {
    MAX_RIVALS = 12 /* every set of them is tried; smaller parties count as one */
};

/* A line, or one claim of a line that is too large as a whole. */
struct party {
    struct rough_amount rise;
    struct claim **claims;
    guint count;
};

static void add(struct rough_amount *sum, struct rough_amount part)
{
    sum->size += part.size;
    sum->variance += part.variance;
}

static bool can_hold(struct rough_amount total, struct rough_amount rise)
{
    return LEAST_SHOWN * (rise.size - FIT_DEVIATIONS * sqrt(rise.variance + total.variance)) < total.size;
}

static double excess_in_deviations(struct rough_amount total, struct rough_amount sum)
{
    return (sum.size - total.size) / sqrt(sum.variance + total.variance + pow(TOTAL_BLUR * total.size, 2));
}

static double misfit(struct rough_amount total, struct rough_amount sum)
{
    double excess = excess_in_deviations(total, sum);

    return can_hold(total, sum) ? LARGE_MISFIT * log1p(excess * excess / LARGE_MISFIT) : INFINITY;
}

static void award(const struct party *party, enum share share)
{
    for (guint i = 0; i < party->count; i++)
        party->claims[i]->share = share;
}

static int compare_lines(gconstpointer left, gconstpointer right)
{
    guintptr a = (guintptr)(*(struct claim *const *)left)->line;
    guintptr b = (guintptr)(*(struct claim *const *)right)->line;

    return (a > b) - (a < b);
}

static int compare_sizes(gconstpointer left, gconstpointer right)
{
    double a = ((const struct party *)left)->rise.size, b = ((const struct party *)right)->rise.size;

    return (a < b) - (a > b);
}

/* Among very many stacks, no fit could single out the guilty ones. */
static bool stands_together(struct rough_amount total, const struct party *line)
{
    return excess_in_deviations(total, line->rise) <= FIT_DEVIATIONS ||
           (line->count > MAX_RIVALS && can_hold(total, line->rise));
}

/* Largest first. They point into `claims`. */
static GArray *form_parties(struct rough_amount total, GPtrArray *claims)
{
    GArray *parties = g_array_new(false, false, sizeof(struct party));

    g_ptr_array_sort(claims, compare_lines);
    for (guint i = 0; i < claims->len;) {
        struct party line = {.claims = (struct claim **)claims->pdata + i};

        for (; i < claims->len && !compare_lines(line.claims, &claims->pdata[i]); i++)
            add(&line.rise, line.claims[line.count++]->rise);
        if (stands_together(total, &line))
            g_array_append_val(parties, line);
        else
            for (guint j = 0; j < line.count; j++)
                g_array_append_vals(parties, &(struct party){line.claims[j]->rise, line.claims + j, 1}, 1);
    }
    g_array_sort(parties, compare_sizes);
    return parties;
}

static void settle_dispute(struct rough_amount total, const struct party *parties, guint count)
{
    struct rough_amount rises[MAX_RIVALS] = {0};
    double best[MAX_RIVALS][2]; /* without each rival, and with it */
    guint rivals = MIN(count, MAX_RIVALS);

    for (guint i = 0; i < count; i++)
        add(&rises[MIN(i, MAX_RIVALS - 1)], parties[i].rise);
    for (guint i = 0; i < MAX_RIVALS; i++)
        best[i][false] = best[i][true] = INFINITY;
    for (guint set = 0; set < 1U << rivals; set++) {
        struct rough_amount sum = {0};

        for (guint i = 0; i < rivals; i++)
            if (set >> i & 1)
                add(&sum, rises[i]);

        double cost = misfit(total, sum);

        for (guint i = 0; i < rivals; i++)
            best[i][set >> i & 1] = MIN(best[i][set >> i & 1], cost);
    }
    for (guint i = 0; i < count; i++) {
        const double *costs = best[MIN(i, MAX_RIVALS - 1)];

        if (fabs(costs[true] - costs[false]) < DECISIVE_MISFIT)
            award(&parties[i], SHARE_DISPUTED);
        else
            award(&parties[i], costs[true] < costs[false] ? SHARE_GRANTED : SHARE_REFUSED);
    }
}

void shares_divide(struct rough_amount total, struct claim *claims, guint count)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    struct rough_amount sum = {0};

    for (struct claim *claim = claims; claim < claims + count; claim++) {
        claim->share = total.size > 0 && can_hold(total, claim->rise) ? SHARE_GRANTED : SHARE_REFUSED;
        if (claim->share == SHARE_GRANTED && claim->rise.size > 0) {
            g_ptr_array_add(held, claim);
            add(&sum, claim->rise);
        }
    }
    if (held->len < 2 || excess_in_deviations(total, sum) <= FIT_DEVIATIONS)
        return;

    g_autoptr(GArray) parties = form_parties(total, held);

    settle_dispute(total, (const struct party *)parties->data, parties->len);
}
