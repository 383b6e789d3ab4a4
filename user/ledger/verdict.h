#pragma once

/* Most suspicious first. */
enum verdict {
    VERDICT_BACKLOG,
    VERDICT_LEAK,
    VERDICT_UNCONFIRMED,
    VERDICT_OK,
};
