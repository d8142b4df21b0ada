/* asyncio's tasks in the process that the reader is looking at, on any event loop. */
#ifndef INSPECT_TASKS_H
#define INSPECT_TASKS_H

#include "inspect/reader.h"

struct task {
    uint64_t interpreter;
    uint64_t fields; /* the address of its coroutine's, which stands for the task */
};

/* Kept from one look at a program to the next. All zeros at first. */
struct task_hints {
    uint64_t set;    /* before 3.14: the first interpreter's, of weak references to its tasks */
    uint64_t offset; /* of `fields` in a task */
};

/* Those that have not finished, to free. */
struct task *tasks_list(struct task_hints *hints, size_t *count);

char *task_name(const struct task *task); /* to free */

/* With `fields`, it tells a task from an earlier one at its address. */
uint64_t task_serial(const struct task *task);

/* Its chain of awaits. `awaited` gets a word for what that ends in, or NULL if the task is running.
 */
const struct frames *task_unwind(const struct task *task, const char **awaited);

#endif
