/* The lines of a pystats dump that its reader and its writer must agree on. */
#ifndef MODEL_PYSTATS_H
#define MODEL_PYSTATS_H

/* CPython's dumps end with the first of these lines. One of ours that lacks it ends
 * with the second, so that a reader can always tell a dump that was cut short. */
#define PYSTATS_LAST_KEY "Rare event (watched_globals_modification)"
#define PYSTATS_LAST_COUNTER "rare.watched_globals_modification"
#define PYSTATS_END_KEY "End of a partial dump"

#endif
