/* A process's threads as they are now. No thread is stopped: one that is off the CPU stands still
 * by itself, and a second listing shows whether it has done so while its frames were read. */
#ifndef EVENTS_LISTING_H
#define EVENTS_LISTING_H

#include "events/stream.h"
#include "inspect/reader.h"
#include "symbols/native/natives.h"

/* Where a thread waits, and for what. All zeros is unknown. */
struct wait_place {
    const struct stack *stack; /* NULL if it has no frames, or they could not be read */
    char *cause;               /* NULL unless it is asleep */
    char *region;
    uint32_t flags; /* of its event */
};

void wait_place_clear(struct wait_place *place);

/* Gives a place its frames and its region, and the GIL for its cause. Unless `is_deep`, one frame
 * will do. `c_stack` may be NULL. */
void wait_place_locate(struct wait_place *place, const struct event_record *event,
                       const struct codes *codes, const struct c_stack *c_stack,
                       struct stacks *stacks, bool is_deep);

struct listed_thread {
    struct wait_record *record;
    const struct machine *machine; /* NULL unless all C frames are wanted */

    /* From listing_locate(). */
    bool is_located;
    struct wait_place place;
    struct listed_thread *holder; /* of the lock that it waits for, if that is known */
    bool is_deadlocked;           /* its holders lead back to it, and none has a timeout */
    bool lacks_c_frames;          /* as they might not have been of the same moment as the others */

    /* Private. */
    const struct stack *python_stack;
    uint64_t *held;
    size_t held_count;
};

struct listing {
    struct listed_thread *threads;
    size_t count;
    int error; /* why it may lack some */

    /* Private. */
    struct stream *stream;
    pid_t pid;
    struct buffer records;
};

/* Without a stream it is from /proc. It has no threads if the process has gone. It must not move
 * until it is released. */
void listing_take(struct listing *listing, struct stream *stream, pid_t pid);
void listing_release(struct listing *listing);

struct listing_plan {
    struct cpython *python;
    struct stacks *stacks;
    struct natives *natives; /* for threads that have a machine */
    bool wants_regions;
    bool finds_holders; /* among the threads that are located */
    bool takes_running; /* though its Python frames may be of several moments */
};

/* Reads the places of the threads whose `is_located` is set, and clears that of any that has run.
 */
void listing_locate(struct listing *listing, const struct listing_plan *plan);

#define FOR_EACH_THREAD(listing)                                                                   \
    for (struct listed_thread *thread = (listing)->threads;                                        \
         (size_t)(thread - (listing)->threads) < (listing)->count; thread++)

#endif
