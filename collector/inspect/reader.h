/* Reads a running CPython from the collector, with the unwinder that BPF uses. The process is not
 * stopped, so what is read may be changing, or be anything at all. One process is read at a time.
 * Silent. */
#ifndef INSPECT_READER_H
#define INSPECT_READER_H

#include <sys/types.h>

#include "event_records.h"
#include "symbols/codes.h"

/* UNDECIDED if the process may not be read, or has gone. */
enum python_verdict reader_find_python(pid_t pid, struct cpython *python);
void reader_find_agent(pid_t pid, struct cpython *python); /* for its `regions` */

/* Begins a look at a process. Each page is read once in a look. */
void reader_begin(const struct program_id *program, const struct cpython *python);
const struct cpython *reader_python(void);
unsigned reader_minor(void);
bool reader_was_denied(void); /* in this look */

bool reader_read(void *into, size_t size, uint64_t address);

/* These give 0 for what cannot be read. */
uint64_t reader_word(uint64_t address);
uint64_t reader_field(uint64_t object, enum vmt_python_field field);

/* A str, to free; or NULL. */
char *reader_string(uint64_t object);

/* Frames that have been read. They last until the next are. */
struct frames {
    struct event_record *record;
    const struct codes *codes; /* that its frames name */
    uint64_t addresses[EVENT_DEPTH];
};

/* Has the next frames say where C has called them, on the stack with this pointer; or not, with 0.
 */
void reader_mark_entries(uint64_t stack_pointer);

struct codes *reader_codes(void); /* that all its frames name */

/* The frames of a thread that a listing has found. */
const struct frames *reader_unwind(const struct wait_record *thread, uint64_t futex,
                                   bool with_region);

/* Those of suspended coroutines, given innermost first. */
const struct frames *reader_name_frames(uint64_t interpreter, const uint64_t *addresses,
                                        size_t count);

#endif
