/* Births as JSON Lines: time (Unix seconds), pid, id, thread, class, stack, stack_end. */
#pragma once

#include "ledger/class_filter.h"
#include "ledger/ledger.h"

struct event_encoder;

/* Borrows the ledger and the filter. */
struct event_encoder *event_encoder_new(const struct ledger *ledger, const struct class_filter *filter);
void event_encoder_free(struct event_encoder *encoder);

/* Appends one line, or none if the filter hides the birth's class. */
void event_encoder_append(struct event_encoder *encoder, const struct birth *birth, GString *lines);
