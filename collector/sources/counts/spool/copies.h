/* What BPF's maps would hold, made from the posts of a spool: the latest copy of each block, and
 * notices of blocks and processes that have come and gone. */
#ifndef SOURCES_COUNTS_SPOOL_COPIES_H
#define SOURCES_COUNTS_SPOOL_COPIES_H

#include "sources/counts/feed.h"
#include "sources/counts/spool/spool.h"
#include "target/binaries.h"

struct copies_plan {
    struct spool *spool;
    struct binaries *binaries; /* it adds those that processes name */
    notice_visitor *notice;
    gap_visitor *gap;
    void *context;
};

struct copies;

struct copies *copies_new(const struct copies_plan *plan);
void copies_free(struct copies *copies);

struct feed copies_feed(struct copies *copies);

/* Reads these parts of each block from its process, in case that is killed. A process itself can
 * post only while it runs code of ours, which may be never again. */
void copies_copy_blocks(struct copies *copies, uint32_t parts);

/* Whether a process has a block whose last copy is still to come. */
bool copies_await(const struct copies *copies, pid_t pid);

/* Whether we await one from a running process whose memory we may not read. */
bool copies_await_unreadable(const struct copies *copies);

#endif
