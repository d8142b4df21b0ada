/* The lines of a pystats dump that its reader and its writer must agree on. */
#ifndef MODEL_PYSTATS_H
#define MODEL_PYSTATS_H

/* CPython's dumps end with the first of these lines. One of ours that lacks it ends
 * with the second, so that a reader can always tell a dump that was cut short. */
#define PYSTATS_LAST_KEY "Rare event (watched_globals_modification)"
#define PYSTATS_LAST_COUNTER "rare.watched_globals_modification"
#define PYSTATS_END_KEY "End of a partial dump"

/* Two more kinds of line that only our dumps have, and summarize_stats.py passes over: for
 * a set that would otherwise seem to be 0, and for a reason whose number is unknown, as in
 * "Not counted (pairs)" and "Failure reason (CALL_KW.pep_523)". */
#define PYSTATS_UNCOUNTED "Not counted ("
#define PYSTATS_REASON "Failure reason ("

/* Also ours alone: the result that the dump was made from was not exact. */
#define PYSTATS_INEXACT_KEY "Not exact"

#endif
