/* Surveys a traced JVM at intervals, each time on a thread of its own and of low priority. */
#pragma once

#include "trace/budget/steward.h"
#include "trace/survey/schedule.h"
#include "trace/survey/sightings.h"

struct surveyor;

struct surveyor *surveyor_new(const struct process *process, const struct probes *probes,
                              const struct tables *tables, struct steward *steward, struct ledger *ledger,
                              enum survey_pace pace);
/* Gives up a survey that is under way. */
void surveyor_free(struct surveyor *surveyor);

/* Readable once a survey has ended; negative if none is under way. */
int surveyor_fd(const struct surveyor *surveyor);
double surveyor_due_s(const struct surveyor *surveyor);

/* Takes in a survey that has ended, and begins one that is due. */
void surveyor_tend(struct surveyor *surveyor, bool may_begin);

/* Begins one now, if the latest was quick. Returns whether one is under way that is worth waiting for. */
bool surveyor_hasten(struct surveyor *surveyor);

/* Whether there is one that no snapshot has been given. */
bool surveyor_has_news(const struct surveyor *surveyor);

/* Of the latest whole one, or NULL. */
const struct sightings *surveyor_sightings(const struct surveyor *surveyor);

/* Gives it the news, with its time by CLOCK_MONOTONIC, and the failures. */
void surveyor_fill(struct surveyor *surveyor, struct snapshot *snapshot);

/* After each snapshot that the ledger has recorded. */
void surveyor_observe(struct surveyor *surveyor);
