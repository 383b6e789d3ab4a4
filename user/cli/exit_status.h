#pragma once

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_SUSPECT = 3, /* only under --fail-on-leak, and only if nothing failed */
};
