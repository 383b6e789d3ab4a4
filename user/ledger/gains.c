#include "ledger/gains.h"

#define FEWEST_GAINED_WRAPPERS 3
#define HEAP_BYTES_PER_BUFFER 128 /* with its Cleaner */
#define LEAST_GAINED_CAPACITY 1e5 /* as for a site */

/* Since the first survey. */
struct gain {
    double wrappers, capacity;
};

/* All 0 for a cache that only swaps its wrappers. */
static struct gain gain_of(const struct examinations *examinations, guint rank, enum wrapper wrapper)
{
    const struct holder *holder = heap_survey_holder(examinations->survey, rank), *before;
    struct gain gain = {holder->wrappers[wrapper], (double)holder->capacity};

    for (guint i = 1; gain.wrappers && (before = heap_survey_holder(examinations->first_survey, i)); i++) {
        if (before->key == holder->key) {
            gain.wrappers -= before->wrappers[wrapper];
            gain.capacity -= (double)before->capacity;
        }
    }
    return gain.wrappers >= FEWEST_GAINED_WRAPPERS ? gain : (struct gain){0};
}

static double wrappers_gained(const struct examinations *examinations, enum wrapper wrapper)
{
    return examinations->survey ? (double)examinations->survey->held_wrappers[wrapper] -
                                      (double)examinations->first_survey->held_wrappers[wrapper]
                                : 0;
}

/* Unlike a cache that filled early in the trace. */
static bool has_gained_lately(const struct examinations *examinations, guint rank)
{
    const struct timeline *surveys = &examinations->timelines[BY_SURVEY];
    const struct level *levels =
        timeline_levels(surveys, heap_survey_holder(examinations->survey, rank)->key);

    return levels && levels[surveys->length - 1].bytes >= levels[(surveys->length - 1) / 2].bytes +
                                                              FEWEST_GAINED_WRAPPERS * HEAP_BYTES_PER_BUFFER;
}

struct gainers {
    struct gain sum;
    double most;
    guint leader;
};

static struct gainers find_gainers(const struct examinations *examinations, enum wrapper wrapper,
                                   bool by_capacity, bool only_late)
{
    struct gainers gainers = {0};

    for (guint rank = 1; heap_survey_holder(examinations->survey, rank); rank++) {
        struct gain gain = gain_of(examinations, rank, wrapper);
        double amount = by_capacity ? gain.capacity : gain.wrappers;

        if (amount <= 0 || (only_late && !has_gained_lately(examinations, rank)))
            continue;
        gainers.sum.wrappers += gain.wrappers;
        gainers.sum.capacity += gain.capacity;
        gainers.leader = amount > gainers.most ? rank : gainers.leader;
        gainers.most = MAX(gainers.most, amount);
    }
    return gainers;
}

double gains_capacity(const struct examinations *examinations)
{
    struct gain sum = find_gainers(examinations, WRAPPER_BUFFER, true, true).sum;

    return sum.capacity * MAX(wrappers_gained(examinations, WRAPPER_BUFFER), 0) / MAX(sum.wrappers, 1);
}

guint gains_holder(const struct examinations *examinations, enum wrapper wrapper, double least_gain)
{
    double all = wrappers_gained(examinations, wrapper);
    bool by_capacity = wrapper == WRAPPER_BUFFER && all > 0 && examinations->survey->held_capacity;
    struct gainers gainers = find_gainers(examinations, wrapper, by_capacity, by_capacity);

    if (all < FEWEST_GAINED_WRAPPERS)
        return 0;
    if (!by_capacity)
        return gainers.most > least_gain && 3 * gainers.most > all ? gainers.leader : 0;
    if (!gainers.leader) /* it may have stopped at the limit */
        gainers = find_gainers(examinations, wrapper, true, false);
    return gainers.most > LEAST_GAINED_CAPACITY &&
                   3 * gainers.most > gainers.sum.capacity * all / gainers.sum.wrappers
               ? gainers.leader
               : 0;
}
