/* Sites that read as one: those of one line that have the same verdict. */
#pragma once

#include "ledger/report.h"

/* Groups ranked sites, and numbers them. The result holds struct finding and points into `sites`. */
GArray *findings_of(GArray *sites);
