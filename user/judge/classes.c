#include "judge/classes.h"

#include "judge/curves.h"
#include "judge/gauges.h"

#define LOADER_PATIENCE_S 20.0
#define FEWEST_LOADERS 5
#define LOADED_PER_HELD 2

static bool some_were_unloaded(const struct series *loaded)
{
    uint64_t highest = 0;

    for (guint i = 0; i < loaded->length; i++) {
        highest = MAX(highest, loaded->points[i].peak);
        if ((double)highest >= (double)loaded->points[i].value + account_row(ACCOUNT_CLASSES)->floor)
            return true;
    }
    return false;
}

/* If old collections pass and unload nothing, as under -Xnoclassgc, then what was dropped stays too. */
bool classes_include_garbage(const struct jvm_report *jvm)
{
    const struct series *loaded = &jvm->totals.used[ACCOUNT_CLASSES],
                        *held = &jvm->totals.held[WRAPPER_CLASS];

    if (held->length < 2 || series_last(held).time_s < series_last(loaded).time_s / 2)
        return false;
    return some_were_unloaded(loaded) ||
           (!gauge_was_collected(jvm, ACCOUNT_CLASSES) &&
            series_rise_since(loaded, 0) >
                MAX(LOADED_PER_HELD * series_rise_since(held, 0), account_row(ACCOUNT_CLASSES)->floor));
}

const struct series *classes_to_judge(const struct jvm_report *jvm)
{
    return classes_include_garbage(jvm) ? &jvm->totals.held[WRAPPER_CLASS]
                                        : &jvm->totals.used[ACCOUNT_CLASSES];
}

static struct ruling judge_loaders(const struct totals *totals)
{
    struct standard standard = curves_gauge_standard(LOADER_PATIENCE_S, FEWEST_LOADERS);

    return curves_judge_series(&totals->held[WRAPPER_LOADER], 0, &standard);
}

bool classes_held_grow(const struct totals *totals)
{
    struct standard standard = curves_gauge_standard(0, account_row(ACCOUNT_CLASSES)->floor);

    return judge_loaders(totals).verdict != VERDICT_OK ||
           curves_judge_series(&totals->held[WRAPPER_CLASS], 0, &standard).verdict != VERDICT_OK;
}

/* Beside garbage, those that stay are taken to be of the average size. */
static double metaspace_pace(const struct jvm_report *jvm, const struct ruling *ruling)
{
    const struct series *metaspace = &jvm->totals.memory[MEMORY_METASPACE];

    if (!classes_include_garbage(jvm))
        return series_pace_since(metaspace, ruling->since_s);
    return ruling_pace(ruling) * (double)series_last(metaspace).value /
           (double)MAX(series_last(&jvm->totals.used[ACCOUNT_CLASSES]).value, 1);
}

/* A program may go on loading classes for minutes, but not making loaders that stay. */
struct ruling classes_hear_loaders(struct jvm_report *jvm, struct ruling ruling)
{
    struct account_ruling *account = &jvm->accounts[ACCOUNT_CLASSES];
    struct ruling loaders = judge_loaders(&jvm->totals);

    if (loaders.verdict != VERDICT_OK && loaders.verdict <= ruling.verdict &&
        loaders.seconds >= GAUGE_HINT_S) {
        account->loaders_per_s = ruling_pace(&loaders);
        ruling = loaders;
        ruling.rise =
            MAX(series_pace_since(classes_to_judge(jvm), ruling.since_s) * ruling.seconds, loaders.rise);
    }
    if (ruling.verdict != VERDICT_OK)
        account->metaspace_per_s = metaspace_pace(jvm, &ruling);
    return ruling;
}
