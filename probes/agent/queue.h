/* Keeps a call of ours in an interpreter's queue of pending calls, for a collector to set off.
 *
 * Nothing outside the process can add to that queue, which has a lock. But it can set a byte. */
#ifndef AGENT_QUEUE_H
#define AGENT_QUEUE_H

#include <stdbool.h>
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
#define QUEUE_CALLS_AT_ONCE 100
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

/* Fills in the wakeup entry's `flags` and `due`. `called` runs in a pending call after each time
 * that the flags are set, and at other times too. */
void queue_leave_call(const struct interp *interp, void (*called)(void));
void queue_close(const struct interp *interp);

/* Has that function called soon, from inside the process. False if the queue is full. */
bool queue_request(const struct interp *interp);
/* Whether that could suspend a critical section of the caller's. */
bool queue_may_block(const struct interp *interp);
/* The same as a collector does it, with no lock; false if that is not possible. It tells only the
 * calling thread, which may block before it looks. So the next thread must ask again. */
bool queue_request_here(const struct interp *interp);

/* For a forked child, in which CPython would wait for good for the thread that was making pending
 * calls. `was_in_call` if that thread was not this one, and was in ours. */
void queue_after_fork(bool was_in_call);

#endif
