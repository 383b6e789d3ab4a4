#include "ledger/estimates.h"

#include <math.h>

#include "ledger/history.h"

/* So many samples' worth can escape sampling altogether, one time in twenty. */
#define UNLUCKY_SAMPLES 3
#define SURVEY_SLACK 1.1
/* A moment after a survey, a request in progress may hold so many more of a class. */
#define PASSING_OBJECTS 4

/* One class, in objects or in bytes. */
struct measure {
    double now, at_first;      /* by the surveys */
    double surveyed, variance; /* by the samples that the latest found alive */
};

struct class_sum {
    struct measure objects, bytes;
    double created;
};

static struct class_sum *sum_of(GHashTable *sums, const struct site *site)
{
    struct class_sum *sum = g_hash_table_lookup(sums, site->origin.class_name);

    if (!sum) {
        sum = g_new0(struct class_sum, 1);
        g_hash_table_insert(sums, (gpointer)site->origin.class_name, sum);
    }
    return sum;
}

static void add_survey(GHashTable *sums, const struct heap_survey *survey, bool is_first)
{
    for (guint i = 0; i < survey->classes->len; i++) {
        const struct class_amount *class = &g_array_index(survey->classes, struct class_amount, i);
        struct class_sum *sum = g_hash_table_lookup(sums, class->class_name);

        if (sum) {
            *(is_first ? &sum->objects.at_first : &sum->objects.now) = (double)class->amount.objects;
            *(is_first ? &sum->bytes.at_first : &sum->bytes.now) = (double)class->amount.bytes;
        }
    }
}

static double excess_share(const struct measure *measure)
{
    return measure->surveyed > measure->now ? 1 - measure->now / measure->surveyed : 0;
}

/* All that the class has gained was made since the attach. Any site may have made what no sample shows. */
static double missing_variance(const struct measure *measure, double per_sample)
{
    double unexplained = measure->now - measure->surveyed;
    double missing = MAX(unexplained - measure->at_first, MIN(unexplained, UNLUCKY_SAMPLES * per_sample));

    return MAX(pow(MAX(missing, 0) * SURVEY_SLACK / margin_of(1), 2) - measure->variance, 0);
}

static void correct(struct tally *tally, const struct class_sum *sum, double bytes_per_sample)
{
    uint64_t objects =
        MIN((uint64_t)llround(tally->surveyed.objects * excess_share(&sum->objects)), tally->live);
    uint64_t bytes =
        MIN((uint64_t)llround(tally->surveyed.bytes * excess_share(&sum->bytes)), tally->live_bytes);
    double share = (double)tally_created(tally) / MAX(sum->created, 1);

    tally->live -= objects;
    tally->freed += objects;
    tally->live_bytes -= bytes;
    tally->departed_bytes += bytes;
    tally->alive.objects_variance +=
        share * missing_variance(&sum->objects, bytes_per_sample * sum->objects.now / sum->bytes.now);
    tally->alive.bytes_variance += share * missing_variance(&sum->bytes, bytes_per_sample);
    /* The truth lies between none and the whole class. */
    tally->alive.objects_variance =
        MIN(tally->alive.objects_variance,
            pow(MAX(sum->objects.now * SURVEY_SLACK, (double)tally->live) / margin_of(1), 2));
    tally->alive.bytes_variance =
        MIN(tally->alive.bytes_variance,
            pow(MAX(sum->bytes.now * SURVEY_SLACK, (double)tally->live_bytes) / margin_of(1), 2));
}

static void allow_for_passing(struct tally *tally, const struct class_sum *sum)
{
    double created = (double)tally_created(tally);
    double variance = created / MAX(sum->created, 1) * pow(PASSING_OBJECTS / margin_of(1), 2);

    tally->alive.objects_variance += variance;
    tally->alive.bytes_variance +=
        variance * pow((double)(tally->live_bytes + tally->departed_bytes) / MAX(created, 1), 2);
}

void estimates_correct(struct snapshot *snapshot, const struct sites *sites,
                       const struct examinations *examinations)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct sampling *sampling = &snapshot->sampling;
    double bytes_per_sample =
        (double)(sampling->covered_bytes + sampling->missed_bytes) / (double)MAX(sampling->kept, 1);
    guint count =
        snapshot->tallies && examinations->survey ? MIN(snapshot->tallies->len, sites_count(sites)) : 0;

    for (guint i = 0; i < count; i++) {
        const struct tally *tally = &g_array_index(snapshot->tallies, struct tally, i);
        struct class_sum *sum =
            sites_at(sites, i)->origin.source == SOURCE_SAMPLED ? sum_of(sums, sites_at(sites, i)) : NULL;

        if (!sum)
            continue;
        sum->objects.surveyed += tally->surveyed.objects;
        sum->objects.variance += tally->surveyed.objects_variance;
        sum->bytes.surveyed += tally->surveyed.bytes;
        sum->bytes.variance += tally->surveyed.bytes_variance;
        sum->created += (double)tally_created(tally);
    }
    if (!count)
        return;
    add_survey(sums, examinations->first_survey, true);
    add_survey(sums, examinations->survey, false);
    for (guint i = 0; i < count; i++) {
        const struct site *site = sites_at(sites, i);
        struct tally *tally = &g_array_index(snapshot->tallies, struct tally, i);

        if (site->origin.source != SOURCE_SAMPLED)
            continue;
        if (sum_of(sums, site)->bytes.now > 0)
            correct(tally, sum_of(sums, site), bytes_per_sample);
        allow_for_passing(tally, sum_of(sums, site));
    }
}
