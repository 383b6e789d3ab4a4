/* An attach holds a libjvm's symbols in memory for a moment, so only a few run at once. */
#pragma once

void turn_take(void);
void turn_give_back(void);
