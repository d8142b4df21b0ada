/* One event, as sources get it: a thread was at some place for some time. */
#ifndef EVENTS_EVENT_H
#define EVENTS_EVENT_H

#include "process/processes.h"
#include "symbols/codes.h"
#include "symbols/native/natives.h"

struct event {
    enum trigger trigger;
    uint64_t weight_ns;
    uint64_t count;          /* of waits */
    uint32_t flags;          /* enum event_flag */
    struct process *process; /* NULL if that is unknown */
    struct key key; /* the run's keys, as far as they are known; a source adds the detail */

    /* NULL unless it is a tick that has frames. */
    const struct event_record *record;
    const struct codes *codes;

    /* When, by clock_now(). It begins at `from_ns`, or if that is 0 has just ended. It lasts for
     * its weight, unless that is a share of many waits, which have been going on until `until_ns`.
     */
    uint64_t from_ns, until_ns;
};

/* Gives the key its process and its thread. `name` is the kernel's, and must outlast the key. */
void event_name_thread(struct event *event, const struct processes *processes, uint64_t cgroup,
                       uint32_t tid, bool is_first, const char *name);

/* Adds to the key of one that has frames those of `by` that are of the code. Returns 0, -ENOENT if
 * a frame's code object is unknown, or an error of stacks_push(). */
int event_locate(struct event *event, unsigned by, struct stacks *stacks);

/* The same with C frames, for a stack. `record` need have no Python frames. */
int event_locate_in_c(struct event *event, const struct event_record *record,
                      const struct c_stack *c_stack, unsigned by, struct stacks *stacks);

unsigned event_minor(const struct event *event); /* of its CPython's version */

/* That of the innermost frame, or NULL if it cannot be told. */
const char *event_opcode(const struct event *event);

#endif
