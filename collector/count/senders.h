/* What BPF's maps would hold, made from the posts of a spool: the latest copy of each block, and
 * notices of blocks and processes that have come and gone. */
#ifndef COUNT_SENDERS_H
#define COUNT_SENDERS_H

#include "count/feed.h"
#include "count/spool.h"
#include "target/binaries.h"

struct senders_plan {
    struct spool *spool;
    struct binaries *binaries; /* it adds those that processes name */
    notice_visitor *notice;
    gap_visitor *gap;
    void *context;
};

struct senders;

struct senders *senders_new(const struct senders_plan *plan);
void senders_free(struct senders *senders);

struct feed senders_feed(struct senders *senders);

/* Reads these parts of each block from its process, in case that is killed. A process itself can
 * post only while it runs code of ours, which may be never again. */
void senders_copy_blocks(struct senders *senders, uint32_t parts);

/* Whether a process has a block whose last copy is still to come. */
bool senders_await(const struct senders *senders, pid_t pid);

/* Whether we await one from a running process whose memory we may not read. */
bool senders_await_unreadable(const struct senders *senders);

#endif
