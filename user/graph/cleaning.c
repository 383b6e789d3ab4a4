#include "graph/cleaning.h"

bool cleaning_is_in_action(const struct node *node)
{
    return node && is_cleaner_tier(node->via->tier) && link_is_of_action(node->via);
}

/* For each node, how many of its objects lie on a way from an action back to its own registered object. */
static float *count_cycles(const struct paths *paths, const struct witnesses *witnesses)
{
    float *cycles = g_new0(float, paths->nodes->len);
    const struct witness *witness;
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, witnesses->by_address);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *)&witness)) {
        if (witness->node)
            cycles[witness->node->id] += witness->registrations;
    }
    for (guint i = paths->nodes->len; i--;) {
        const struct node *above = ((const struct node *)paths->nodes->pdata[i])->via->from;

        if (cycles[i] && cleaning_is_in_action(above))
            cycles[above->id] += cycles[i];
    }
    return cycles;
}

float *cleaning_dead_shares(const struct paths *paths, const struct witnesses *witnesses)
{
    g_autofree float *cycles = count_cycles(paths, witnesses);
    float *shares = g_new0(float, paths->nodes->len);

    for (guint i = 0; i < paths->nodes->len; i++) {
        const struct node *node = paths->nodes->pdata[i];

        if (!is_cleaner_tier(node->via->tier) || node->via->field == &LIVE_ACTION)
            continue;
        shares[i] = cleaning_is_in_action(node->via->from) ? shares[node->via->from->id] : 1;
        if (cycles[i] && shares[i])
            shares[i] = MAX(1 - cycles[i] / (float)MAX(node_amount(node).objects, 1), 0);
    }
    return shares;
}
