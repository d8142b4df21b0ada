/* The one result model: what was counted, totals by name, and rows by key.
 *
 * Functions that return int give 0, -EOVERFLOW if a count would pass 64 bits, or -E2BIG or -ERANGE
 * past a limit. They print nothing: see result_strerror(). Only new counts can cause that, so
 * whoever filters or regroups the rows of one result into another need not check.
 * All text is copied, and made valid UTF-8; a counter's name must be so already. */
#ifndef MODEL_RESULT_H
#define MODEL_RESULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include <vmtally/selection.h>
#include <vmtally/window.h>

#include "base/strings.h"
#include "model/key.h"
#include "model/problems.h"
#include "model/timeline.h"

#define RESULT_VERSION 2 /* of results with stacks or threads; all others are 1 */
#define RESULT_COUNTERS_LIMIT (1U << 20)
#define RESULT_ROWS_LIMIT (1U << 22)

struct interpreter {
    char *path;
    char *version;
    char *build_id;
};

void interpreter_release(void *interpreter);

struct result {
    struct interpreter *interpreters; /* sorted */
    size_t interpreter_count;
    struct strings hosts;    /* a set */
    struct strings labels;   /* a set of "name=value" */
    struct strings selected; /* the terms of the SET */
    struct strings command;
    time_t started; /* 0 if unknown */
    uint64_t nanoseconds;
    struct vmt_window *windows; /* none in a result of release 0.2 or earlier */
    size_t window_count;
    uint64_t processes;
    bool regions;               /* some counts were taken only inside regions */
    unsigned by;                /* enum by; adding a row adds its keys */
    struct strings unavailable; /* a set of counter names and globs */
    struct problems problems;
    bool exact; /* of the counters that are not estimated */

    struct strings estimated; /* a set: the counters that were sampled */
    uint64_t samples;         /* that the estimates rest on */
    uint64_t lost_samples;    /* that were dropped, or could not be read */

    struct timeline *timeline; /* NULL if none was kept */

    /* See process/source_roots.h. */
    struct strings sources;           /* a set of "CHECKSUM PATH" */
    const struct source_roots *roots; /* borrowed from the run that made it; NULL if it was saved */

    /* Only from a view of stacks, and else NULL: rows by function or line that hold their own
     * counts and those of all that they called. They do not add up to any total. */
    struct result *with_callees;
    bool rows_overlap; /* true of such a result, whose rows' sums are therefore not kept */

    /* What is known only of pystats inputs. */
    bool pystats; /* some counts are from a pystats build, whose deopts are unreliable */
    bool tier2;   /* some code ran as uops, which are not counted */
    struct strings failure_numbers; /* a set of "counter=N", where N is not our CPython's */

    /* Private. */
    bool mixed_versions;
    struct store *store; /* the totals and the rows */
};

/* An empty, exact result. */
struct result *result_new(void);
void result_free(struct result *result);
const char *result_strerror(int error);

/* Empties a result for its next use. Its counters may stay, at 0, which saves
 * time if the same ones come again. */
void result_recycle(struct result *result);

/* Describing the run. Repeats are ignored, and a label replaces one of its name. */
void result_add_interpreter(struct result *result, const char *path, const char *version,
                            const char *build_id);
void result_add_interpreters(struct result *result, const struct interpreter *list, size_t count);
void result_add_window(struct result *result, struct vmt_window window);
void result_add_label(struct result *result, const char *name_equals_value);
void result_select(struct result *result, const struct vmt_selection *selection);
void result_warn(struct result *result, enum problem_code code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sorts the windows, and makes one of those that meet. Returns whether any overlapped. */
bool result_join_windows(struct result *result);

bool result_is_estimate(const struct result *result, const char *counter);

/* Whether `samples` means anything. Only those of CPU time are counted. */
bool result_has_samples(const struct result *result);

/* Whether one of the lists that merging lengthens is past STRINGS_LIMIT. */
bool result_has_long_list(const struct result *result);

/* Adds the interpreters' versions to a set. */
void result_versions(const struct result *result, struct strings *set);

/* Empties everything but the totals and rows. */
void result_clear_description(struct result *result);

/* Replaces everything but the totals and rows of `into` with copies from `from`. */
void result_describe_as(struct result *into, const struct result *from);

/* Adds to a total. Adding 0 makes the counter present. */
int result_add(struct result *result, const char *counter, uint64_t value);

/* As result_add(), but -EEXIST if the total is above 0 already. */
int result_add_once(struct result *result, const char *counter, uint64_t value);

/* Says where a part of a total came from; the total itself is left alone. Adding
 * 0, or to a key with no `by`, does nothing. */
int result_add_row(struct result *result, const struct key *key, const char *counter,
                   uint64_t value);

/* The table of the rows' stacks. A stack that is made in it need not be copied. */
struct stacks *result_stacks(const struct result *result);

/* These add the totals of `from`, or its totals and rows, and nothing else. */
int result_add_totals(struct result *into, const struct result *from);
int result_add_counts(struct result *into, const struct result *from);

/* Adds the timeline of `from`, if it has one. The filter may be NULL. */
void result_add_timeline(struct result *into, const struct result *from,
                         const struct timeline_filter *filter);

/* Takes away the totals and rows of `baseline`, stopping at 0. */
void result_subtract(struct result *result, const struct result *baseline);

/* Adds up two whole results, descriptions included, and warns where they do not
 * fit together. The order of a series of merges does not matter. Start the series
 * from one of its results, not from an empty one. */
int result_merge(struct result *into, const struct result *from);

/* Counters are numbered from 0 in the order of their arrival. */
struct counter {
    const char *name; /* lives as long as the result */
    uint64_t total;
    uint64_t unattributed; /* the total less all rows, or 0 if they exceed it */
};
size_t result_counter_count(const struct result *result);
struct counter result_counter(const struct result *result, size_t number);
bool result_find(const struct result *result, const char *counter, size_t *number);
uint64_t result_total(const struct result *result, const char *counter); /* 0 if absent */
uint64_t result_attributed(const struct result *result, size_t number);  /* all rows' sum */

/* Packed, since rows by process can hold millions of them. */
struct __attribute__((packed)) cell {
    uint32_t counter; /* its number */
    uint64_t value;   /* may be 0 after a subtraction */
};

/* Valid until the result changes. The texts of its key are never NULL. */
struct row {
    struct key key;
    struct cell *cells; /* by rising counter number */
    uint32_t cell_count;
};
size_t result_row_count(const struct result *result);
const struct row *result_row(const struct result *result, size_t index);
const struct row *result_find_row(const struct result *result, const struct key *key);
uint64_t row_value(const struct row *row, size_t counter_number);
uint64_t row_value_named(const struct result *result, const struct row *row, const char *counter);
uint64_t result_value(const struct result *result, const struct key *key, const char *counter);

/* Adds all that a row of `from` holds to the row `key` of `into`. */
int result_add_cells(struct result *into, const struct key *key, const struct result *from,
                     const struct row *source);

/* Moves the cells of a row to a result that lacks its key and has the same counters
 * under the same numbers. `from` is then only fit for more moves, and to be freed. */
void result_move_row(struct result *into, struct result *from, const struct row *row);

#endif
