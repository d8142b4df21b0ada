/* What to tell people about a result: which tables, with what in them. */
#ifndef SUMMARY_SUMMARY_H
#define SUMMARY_SUMMARY_H

#include "model/coverage.h"
#include "model/kind.h"
#include "present/document.h"

/* How much a format has room for. */
struct summary_room {
    size_t rows;     /* of each table */
    size_t columns;  /* of counts, side by side */
    bool neighbours; /* each opcode's predecessors and successors */
    bool one_screen; /* for findings */
    bool pictures;   /* what only the page has: the heat map, the flame graph and source listings */
};

/* Fills an empty document from a result that has been through a view. */
void summary_build(struct document *document, const struct result *result,
                   const struct summary_room *room);

/* The command, the time, the selection and the like, each fact's name after `prefix`. */
void summary_facts(struct document *document, const struct result *result, const char *prefix);

/* The first few of those. */
void summary_brief_facts(struct document *document, const struct result *result,
                         const char *prefix);

/* The rest is shared by the files of this folder. */

struct summary {
    struct document *document;
    const struct result *result;
    const struct coverage *coverage;
    struct summary_room room;
};

void summary_opcodes(const struct summary *summary);
void summary_specialization(const struct summary *summary);
void summary_gc(const struct summary *summary);
void summary_gil(const struct summary *summary);
void summary_matrix(const struct summary *summary);
void summary_places(const struct summary *summary);
void summary_sources(const struct summary *summary);

/* A table of the families whose hit rates differ. Both summaries have the same document. */
void summary_hit_rate_changes(const struct summary *base, const struct summary *head);

/* Adds the line of advice for a miss reason to the current table, if it is a known one. */
void summary_advise(const struct summary *summary, const char *name);

/* Whether the counter is one of the runs from which a hit rate follows, and all of its family's
 * were counted. */
bool summary_is_rated(const struct summary *summary, const char *counter);

/* Explains in the current table why there are more failure reasons than failures, if so. */
void summary_note_extra_reasons(const struct summary *summary);

/* Adds an entry for a part of a counter, in its unit and marked if it is an estimate. */
void summary_amount(const struct summary *summary, const char *counter, uint64_t amount);

/* Adds a counter's total as an entry, or a dash if it was not counted. */
void summary_total(const struct summary *summary, const char *format, ...) PRINTF_LIKE(2, 3);

/* Counters or rows, by their index in the result, from the largest down. */
struct ranking {
    struct rank {
        size_t index;
        uint64_t value;
        uint64_t second; /* decides between equal values */
    } *ranks;
    size_t count;
    size_t shown; /* as many as there is room for */
    double sum;
};
void ranking_add(struct ranking *ranking, size_t index, uint64_t value);
void ranking_append(struct ranking *ranking, struct rank rank);
void ranking_sort(const struct summary *summary, struct ranking *ranking);
void ranking_release(struct ranking *ranking);

/* The sorted counters whose kind is in the mask `kinds`. */
struct ranking ranking_of_kinds(const struct summary *summary, unsigned kinds);

/* Splits the name of the counter at `place` in such a ranking. */
void ranking_split(const struct summary *summary, const struct ranking *ranking, size_t place,
                   struct name_parts *parts);

#endif
