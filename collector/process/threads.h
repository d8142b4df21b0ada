/* One name for each thread, so that its counts and its samples share their rows. */
#ifndef PROCESS_THREADS_H
#define PROCESS_THREADS_H

#include "model/key.h"

/* All zeros is none. */
struct threads {
    struct thread_name *table;
};

/* From the worst to the best. The kernel keeps 15 bytes of a name, and before 3.14 CPython gives it
 * none. One that comes with counts is in their rows already. */
enum name_origin { NAMED_BY_KERNEL, NAMED_FROM_OUTSIDE, NAMED_BY_PYTHON };

/* Offers `key->thread` as the name of the key's thread, and replaces it with the best one so far.
 * That lasts until the next call. */
void threads_name(struct threads *threads, struct key *key, enum name_origin origin);

void threads_forget_ended(struct threads *threads);
void threads_clear(struct threads *threads);

#endif
