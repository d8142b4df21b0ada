/* Where the ledger hears of processes and finds the copies of their blocks: in BPF's maps, or among
 * what they have handed over themselves. Both speak as count.h does. */
#ifndef SOURCES_COUNTS_FEED_H
#define SOURCES_COUNTS_FEED_H

#include <sys/types.h>

#include "count.h"
#include "layout/snapshot.h"

typedef void notice_visitor(void *context, const struct notice *notice);

struct feed {
    void *source; /* the first argument of each of these */

    /* Calls the source's notice_visitor for each notice that has come. */
    void (*deliver_notices)(void *source);
    bool (*get_watch)(void *source, pid_t pid, struct watch *watch);
    int (*read_snapshot)(void *source, pid_t pid, uint64_t nonce, uint32_t parts,
                         struct snapshot **snapshot);
    void (*delete_snapshot)(void *source, pid_t pid, uint64_t nonce);
};

static inline void feed_deliver_notices(const struct feed *feed)
{
    feed->deliver_notices(feed->source);
}

static inline bool feed_get_watch(const struct feed *feed, pid_t pid, struct watch *watch)
{
    return feed->get_watch(feed->source, pid, watch);
}

static inline int feed_read_snapshot(const struct feed *feed, pid_t pid, uint64_t nonce,
                                     uint32_t parts, struct snapshot **snapshot)
{
    return feed->read_snapshot(feed->source, pid, nonce, parts, snapshot);
}

static inline void feed_delete_snapshot(const struct feed *feed, pid_t pid, uint64_t nonce)
{
    feed->delete_snapshot(feed->source, pid, nonce);
}

#endif
