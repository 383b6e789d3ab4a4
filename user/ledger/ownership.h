/* On JDK 8 a stream, file or socket is seen twice: as a finalizable object, and as the handle that it owns.
 */
#pragma once

#include "ledger/report.h"

/* Sets the `owner` of each native site whose handles come from the same call as a finalizable site's objects.
 */
void owners_match(GArray *sites);
