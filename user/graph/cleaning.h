/* What a Cleaner will let go of once a collection has run. It keeps the action of an object that is still
 * held, be it only by that action. */
#pragma once

#include "graph/witnesses.h"

bool cleaning_is_in_action(const struct node *node);

/* For each node, the share of its objects that only the actions of dead objects hold. To be freed. */
float *cleaning_dead_shares(const struct paths *paths, const struct witnesses *witnesses);
