/* When a JVM's next survey is due. All the JVMs of this process share one budget, and take turns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "trace/tracer.h"

struct schedule {
    enum survey_pace pace;
    double attached_s;
    double began_s, cpu_s; /* of the latest survey */
    double jitter;         /* so that no cycle of the program can keep step */
    uint64_t heap_limit, floor_bytes;
    double delay_s; /* what the latest survey cost the JVM */
    unsigned surveys;
    bool is_urged;
};

void schedule_init(struct schedule *schedule, enum survey_pace pace, uint64_t heap_limit);
void schedule_clear(struct schedule *schedule);

/* `floor_bytes` is what the latest collection left, or 0. */
void schedule_observe(struct schedule *schedule, uint64_t floor_bytes, bool something_rises);

double schedule_due_s(const struct schedule *schedule);
void schedule_note_survey(struct schedule *schedule, double began_s, double cpu_s, double delay_s);

/* False if another JVM has it. Any thread may give it back. */
bool schedule_take_turn(void);
void schedule_give_turn_back(void);
