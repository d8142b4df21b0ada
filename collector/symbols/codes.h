/* The code objects that BPF has sent lately. What they hold is the watched program's word. */
#ifndef SYMBOLS_CODES_H
#define SYMBOLS_CODES_H

#include <stdbool.h>
#include <stddef.h>

#include "event_records.h"
#include "model/stack.h"

struct codes;

struct codes *codes_new(void);
void codes_free(struct codes *codes);

/* `size` is that of the piece's bytes. One that cannot be kept leaves its code object unknown. */
void codes_add(struct codes *codes, const struct code_record *piece, size_t size);

/* Fills in the file, function and lines, which last until the next codes_add(). Returns false if
 * the code object is unknown. */
bool codes_locate(const struct codes *codes, const struct frame_record *at,
                  struct stack_frame *frame);
bool codes_locate_innermost(const struct codes *codes, const struct event_record *event,
                            struct stack_frame *frame);

/* Its file name alone, or NULL. */
const char *codes_file(const struct codes *codes, uint64_t number);

/* Adds to `*stack` the event's frames, of which there may be none. Returns 0, -ENOENT if a code
 * object is unknown, or an error of stacks_push(). */
int codes_add_stack(const struct codes *codes, const struct event_record *event,
                    struct stacks *stacks, const struct stack **stack);

/* The same for one of them, which are added from the last to the first. */
int codes_add_frame(const struct codes *codes, const struct event_record *event, uint32_t index,
                    struct stacks *stacks, const struct stack **stack);

/* A frame of 3.11 or 3.12 can point into an instruction's caches. Gives how many units back the
 * instruction begins, or -1 if that cannot be told. */
int codes_units_back(const struct codes *codes, const struct frame_record *at);

#endif
