/* Finds the Pythons in a COMMAND's tree that hand over no counts. It looks through /proc now
 * and then, and so can miss one that ends quickly; execs.h finds most of those. */
#ifndef COUNT_STRAYS_H
#define COUNT_STRAYS_H

#include "count/senders.h"
#include "target/missed.h"

struct strays_plan {
    pid_t command;
    const char *program; /* COMMAND's first word */
    const struct spool *spool;
    const struct senders *senders;
    struct missed *missed; /* is given the suspects */
};

struct strays;

struct strays *strays_new(const struct strays_plan *plan);
void strays_free(struct strays *strays);

/* Look, then deliver the notices and clear each process that has announced itself. */
void strays_look(struct strays *strays);
void strays_clear(struct strays *strays, pid_t pid);

#endif
