/* Keeps a call of ours in an interpreter's queue of pending calls, for a collector to set off.
 *
 * Nothing outside the process can add to that queue, which has a lock. But it can set a byte. */
#ifndef AGENT_QUEUE_H
#define AGENT_QUEUE_H

#include <stdint.h>

/* CPython's struct _pending_calls. A test compares these with each version's headers. */
#define QUEUE_312_CALLS 32
struct queue_312 {
    int busy;
    void *lock;
    int calls_to_do;
    int async_exc;
    struct call_312 {
        int (*function)(void *);
        void *argument;
    } calls[QUEUE_312_CALLS];
    int first;
    int last;
};
#define BREAKER_BEFORE_QUEUE_312 32 /* bytes from the interpreter's eval breaker */

#define QUEUE_CALLS 300
#define CALL_FREES_ARGUMENT 2
struct queue {
    void *handling_thread;
    uint8_t mutex;
    int32_t count;
    int32_t limit;
    int32_t limit_at_once;
    struct call {
        int (*function)(void *);
        void *argument;
        int flags;
    } calls[QUEUE_CALLS];
    int first;
    int next;
};

struct interp;

/* Fills in the door's `flags` and `due`. `woken` runs in a pending call soon, after each time that
 * the flags are set, and at other times too. */
void queue_leave_call(struct interp *interp, void (*woken)(void));

#endif
