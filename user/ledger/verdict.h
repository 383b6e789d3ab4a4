#pragma once

/* Most suspicious first. */
enum verdict {
    VERDICT_BACKLOG,
    VERDICT_LEAK,
    VERDICT_UNCONFIRMED,
    VERDICT_OK,
};

/* Why something is `unconfirmed`. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NO_OLD_COLLECTION,
    DOUBT_FEW_COLLECTIONS,
    DOUBT_FEW_SAMPLES,
    DOUBT_TOTAL_NOT_GROWING, /* it may only be replacing objects older than the attach */
    DOUBT_UNSTEADY,          /* it is slowing, rises unevenly, or is regaining what it once held */
    DOUBT_RIVAL,             /* another site explains the total's growth as well */
    DOUBT_NOT_FOLLOWED,
    DOUBT_RELEASES_MISSED,
    DOUBT_TOO_SOON,
    DOUBT_EVICTS,
    DOUBT_POOL, /* its caller only found a pool empty */
    DOUBTS,
};
