/* A rule, which finds one kind of finding, and its search of one result. A rule claims the samples
 * and the counts that are its own, each for the line that is at fault, and then reports the lines
 * with most. A sample or a wait can be claimed only once, so shares of CPU time never overlap. */
#ifndef EXPLAIN_SEARCH_H
#define EXPLAIN_SEARCH_H

#include <stdio.h>

#include "explain/charges.h"
#include "explain/finding.h"

/* Counters that are a rule's evidence. `max_ns` is the most that one count can cost. It gives no
 * share: it keeps a line that raises once a second from being explained by its exceptions. */
struct count_cost {
    const char *glob;
    double max_ns;
};

struct search {
    const struct rule *rule;
    const struct charges *charges;
    const struct count_cost **costs; /* by counter; NULL if that is no evidence */
    double least_ns;                 /* that is worth a finding */

    struct score {
        double max_ns;           /* the most that the line's counts can cost */
        double support;          /* of those counts, as evidence_support() gives it */
        double weight;           /* what was claimed for it: nanoseconds, unless the rule differs */
        struct result *evidence; /* that gets its claims, if not its function's */

        /* These are kept at a function's first line. */
        double function_weight;
        struct line *heaviest;
        struct result *function_evidence;
    } *scores; /* by line */

    /* Private. */
    unsigned number;
    struct findings *findings;
    struct claim *claims;
    size_t claim_count;
};

struct rule {
    const char *kind;
    const char *set;      /* what explain counts for it. scripts/bench reads this line too. */
    const char *deep_set; /* what it counts too with --deep; or NULL */
    const char *needs;    /* a counter without which a note says that it may be missed; or NULL */
    const char *or_needs; /* one that will do instead; or NULL */
    bool is_upper_bound;  /* the share includes useful work */
    bool is_of_wall_time;

    /* Each list may be NULL, and ends with zeros. The first row that fits decides. */
    const struct count_cost *costs;
    const struct known_function *functions;

    void (*find)(struct search *search);

    /* Prints what the evidence shows, and returns the advice, or NULL if none is sure to fit. All
     * rules have run by then. */
    const char *(*describe)(FILE *out, const struct charges *charges, struct finding *finding);
};

void search_run(const struct rule *rule, unsigned number, const struct charges *charges,
                struct findings *findings);

/* Declares `cell`, for each count of the charge that is the rule's evidence. */
#define FOR_EACH_COUNT(search, charge)                                                             \
    FOR_EACH_CELL ((charge)->row)                                                                  \
        if ((search)->costs[cell->counter] && !(charge)->are_counts_claimed)

struct score *search_score(const struct search *search, const struct line *line);

/* Adds the most that the charge's counts can cost to the line's score. */
void search_add_costs(struct search *search, const struct charge *charge, const struct line *line);

/* Whether the line's counts can be trusted, and can cost that much. */
bool search_counts_explain(const struct search *search, const struct line *line, double ns);

/* Whether the counts of the charge's innermost line can cost all of that line's own time. The time
 * in a known function is left to the rule that knows it. */
bool search_counts_explain_leaf(const struct search *search, const struct charge *charge);

/* Each claims evidence for a line, and does nothing if that is NULL. Time adds to the line's
 * weight. So does the most that counts can cost, but only if no time was sampled. */
void search_claim_time(struct search *search, struct charge *charge, struct line *line);
void search_claim_count(struct search *search, const struct charge *charge, const struct cell *cell,
                        struct line *line);
void search_claim_counts(struct search *search, const struct charge *charge, struct line *line);

/* Claims time of another kind than the charge's `ns`, with no weight. */
void search_claim_other_time(struct search *search, const struct charge *charge,
                             const char *counter, uint64_t ns, struct line *line);

/* Claims a delay, unless it is none or has been claimed, and adds it to the line's weight. */
void search_claim_wait(struct search *search, struct charge *charge, struct line *line);

/* Claims one counter of the charge, with no weight. */
void search_claim_by_detail(struct search *search, const struct charge *charge, const char *counter,
                            struct line *line);

/* The one with more weight. `old` may be NULL, and stays so unless `new` has some. */
struct line *search_heavier(const struct search *search, struct line *old, struct line *new);

/* Gives each function its weight and its heaviest line. Returns the heaviest of all, or NULL. */
struct line *search_sum_weights(struct search *search);

/* Adds a finding, which owns the evidence. The pointer holds until the next is added. */
struct finding *search_report(struct search *search, const struct line *line, double share,
                              struct result *evidence);

/* Adds a finding that costs so much wall time. Returns its evidence, which is empty. */
struct result *search_report_wall(struct search *search, const struct line *line, double ns);

/* Reports each line that weighs so much wall time, with what was claimed for it. */
void search_report_lines(struct search *search, double least_ns);

/* Adds a finding whose evidence is all that was claimed in the line's function. */
void search_report_function(struct search *search, const struct line *line, double share);

/* The usual end of a search: reports each function that weighs enough, at its heaviest line, and
 * leaves a library's to that library's finding. If no time was sampled, it reports only the
 * heaviest line of all. */
void search_report_functions(struct search *search);

#endif
