/* What every table of a summary is made from, and the entries that all of them use. */
#ifndef SUMMARY_CONTEXT_H
#define SUMMARY_CONTEXT_H

#include "model/coverage.h"
#include "model/kind.h"
#include "summary/document.h"

/* How much a format has room for. */
struct summary_room {
    size_t rows;     /* of each table */
    size_t columns;  /* of counts, side by side */
    bool neighbours; /* each opcode's predecessors and successors */
    bool one_screen; /* for findings */
    bool pictures;   /* what only the page has: the heat map, the flame graph and source listings */
};

struct summary {
    struct document *document;
    const struct result *result;
    const struct coverage *coverage;
    struct summary_room room;
};

/* Adds an entry for a part of a counter, in its unit and marked if it is an estimate. */
void summary_amount(const struct summary *summary, const char *counter, uint64_t amount);

/* Adds a counter's total as an entry, or a dash if it was not counted. */
void summary_total(const struct summary *summary, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
