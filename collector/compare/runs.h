/* One side's regions, of which the pytest plugin counts each several times. A region's name is
 *
 *     ["vmtally: run N: "] ["vmtally: try N: "] NAME
 *
 * for a later run of the whole suite, and for a test that is run again after it has failed. If NAME
 * itself starts with "vmtally: " it is never compared. It then holds what is no test's own work,
 * or is a note:
 *
 *     void=NAME             that count is of a test that failed or was skipped
 *     fail over=5.0 NAME    the region's own threshold
 *     began=PID, ended=PID  a pytest session, and that it got through its tests
 *     failed=NAME, order=DIGEST, hash seed=SEED, pytest=VERSION */
#ifndef COMPARE_RUNS_H
#define COMPARE_RUNS_H

#include "model/result.h"

#define RUNS_ASIDE "vmtally: "
#define RUNS_LATER RUNS_ASIDE "run "
#define RUNS_FIXTURES " (fixtures)" /* the end of the name of a region that holds those */

struct runs {
    struct result *regions; /* a row for each NAME, from the count that stands for it */
    struct strings notes;   /* a set, from the first run; without the first two kinds */

    /* Private. */
    struct result *sums; /* a row for each region of the input */
    struct run *items;
    size_t count;
};

void runs_read(const struct result *input, struct runs *runs);
void runs_release(struct runs *runs);

/* The NAME of a region of the input if that is the count which stands for it, the first run's that
 * is not void. Otherwise NULL. */
const char *runs_name(const struct runs *runs, const char *region);

bool runs_is_void(const struct runs *runs, const char *name);

/* In percent, or NAN if it has none of its own. */
double runs_threshold(const struct runs *runs, const char *name);

struct range {
    uint64_t least;
    uint64_t most;
    unsigned runs;
};
struct range runs_range(const struct runs *runs, const char *name, const char *counter);

/* Whether a session stopped before its last test. */
bool runs_are_cut_short(const struct runs *runs);

#endif
