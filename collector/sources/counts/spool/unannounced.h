/* Finds the Pythons in a COMMAND's tree that hand over no counts. It looks through /proc now
 * and then, and so can miss one that ends quickly; execs.h finds most of those. */
#ifndef SOURCES_COUNTS_SPOOL_UNANNOUNCED_H
#define SOURCES_COUNTS_SPOOL_UNANNOUNCED_H

#include "sources/counts/spool/copies.h"
#include "target/missed.h"

struct unannounced_plan {
    pid_t command;
    const char *program; /* COMMAND's first word */
    const struct spool *spool;
    const struct copies *copies;
    struct missed *missed; /* is given the suspects */
};

struct unannounced;

struct unannounced *unannounced_new(const struct unannounced_plan *plan);
void unannounced_free(struct unannounced *unannounced);

/* Look, then deliver the notices and clear each process that has announced itself. */
void unannounced_look(struct unannounced *unannounced);
void unannounced_clear(struct unannounced *unannounced, pid_t pid);

#endif
