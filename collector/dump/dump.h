/* What every thread and task of some processes is doing now. */
#ifndef DUMP_DUMP_H
#define DUMP_DUMP_H

#include <stdio.h>

#include "events/listing.h"

struct dumped_task {
    char *name;
    const char *awaited; /* NULL if it is running */
    const struct stack *stack;
};

struct dumped_process {
    pid_t pid;
    struct listing listing;
    char **thread_names; /* for each of its threads */
    struct dumped_task *tasks;
    size_t task_count;
};

/* All zeros is empty. */
struct dump {
    struct dumped_process **processes;
    size_t count;
    struct stacks stacks;
    struct natives *natives; /* given, if the stream lists machines; it is released too */
};

/* Returns 0 or a negative errno: -ENOEXEC if it runs no CPython, or -ENOTSUP for one of another
 * version. */
int dump_add(struct dump *dump, struct stream *stream, pid_t pid);
void dump_release(struct dump *dump);

void dump_print_text(FILE *out, const struct dump *dump);
void dump_print_json(FILE *out, const struct dump *dump);

#endif
