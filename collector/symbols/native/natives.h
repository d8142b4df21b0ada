/* Makes a thread's C frames from its registers and a copy of its stack. On 3.9, a sample at the
 * very start or end of a call can have its C frames one Python frame too far out. */
#ifndef SYMBOLS_NATIVE_NATIVES_H
#define SYMBOLS_NATIVE_NATIVES_H

#include "model/result.h"
#include "symbols/native/mappings.h"

#define C_FRAMES_LIMIT 4096

struct c_frame {
    const char *library; /* NULL if the code is of no file */
    const char *function;
    bool is_interpreter;
    uint64_t low;  /* its part of the stack */
    uint64_t high; /* 0 if that is unknown */
};

struct c_stack {
    const struct native_record *record;
    enum c_depth depth;
    bool is_whole;
    size_t count;
    struct c_frame frames[C_FRAMES_LIMIT]; /* the innermost first */
};

struct natives;

/* NULL for NO_C_FRAMES, which may be freed, swept, and asked of an event or for a report. */
struct natives *natives_new(enum c_depth depth);
void natives_free(struct natives *natives);

struct mappings *natives_mappings(struct natives *natives);

/* Forgets the processes that have left the list. Call it each second. */
void natives_sweep(struct natives *natives, const struct processes *processes);

/* The stack lasts until the next call of any function here, and needs the record for as long. */
const struct c_stack *natives_unwind(struct natives *natives, const struct native_record *record);

/* The same for a record of the stream, which is kept until its event comes. NULL if it has none. */
void natives_keep(struct natives *natives, const struct native_record *record);
const struct c_stack *natives_of_event(struct natives *natives, const struct event_record *event);

/* Warns of a library that could not be read since the last call, if all C frames are wanted. */
void natives_report(struct natives *natives, struct result *result);

#endif
