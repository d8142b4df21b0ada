/* The collector's end of the spool: see vmtally/spool.h. A thread empties the slots, so that no
 * process waits while we decode or write. Nothing that comes from the spool is trusted. */
#ifndef SOURCES_COUNTS_SPOOL_SPOOL_H
#define SOURCES_COUNTS_SPOOL_SPOOL_H

#include <sys/types.h>

#include <vmtally/spool.h>

#include "base/gap.h"
#include "base/hash.h"
#include "base/strings.h"

/* What one slot held. */
struct post {
    struct vmt_spool_slot label;
    union {
        char page[VMT_PAGE];
        struct vmt_spool_notice notice;
    };
    struct post *prev, *next;
    UT_hash_handle hh; /* for whoever has taken it */
};

struct spool;

/* Makes a spool that asks for the wants of these names and for these parts, and gives its address
 * to COMMAND, which must still be held. It reports its own failure; close the spool even then. */
int spool_open(const struct strings *wants, uint32_t parts, pid_t command, struct spool **spool);
void spool_close(struct spool *spool);

/* Whether a process has the spool's address. */
bool spool_has_marked(const struct spool *spool, pid_t pid);

/* Readable when there is something to take. */
int spool_fd(const struct spool *spool);

/* A list of all that has been posted since the last call, in order. Free each one. */
struct post *spool_take(struct spool *spool);

/* Tells of each way in which counts have been missed since the last call. */
void spool_report(struct spool *spool, gap_visitor *gap, void *context);

#endif
