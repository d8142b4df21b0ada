/* Finding the source that ran. A root is the file system as some targets see it, which in a
 * container is not ours. As a run ends, each file that its result names is read through them, and
 * the result keeps its checksum. Later, only a file with that checksum passes for it. */
#ifndef PROCESS_SOURCE_ROOTS_H
#define PROCESS_SOURCE_ROOTS_H

#include <sys/types.h>

#include "model/result.h"
#include "process/source_file.h"

/* All zeros has none. */
struct source_roots {
    struct source_root *items;
    size_t count;
    bool is_incomplete; /* some target's is unknown, so any file may have been another there */
};

/* Call it as a process becomes a target. A COMMAND's roots are kept open, so that they outlast it.
 * Others are not, since that would keep the volumes of a container that has ended in use. */
void source_roots_add(struct source_roots *roots, pid_t pid, bool is_of_command);
void source_roots_clear(struct source_roots *roots);

/* Fills in the result's `sources` and `roots`. */
void source_roots_describe(struct source_roots *roots, struct result *result);

enum source_verdict { SOURCE_RAN, SOURCE_ABSENT, SOURCE_DIFFERS };

/* Fills in `file` for SOURCE_RAN. A result without checksums has only its time to go by. */
enum source_verdict source_roots_read(const struct result *result, const char *path,
                                      struct source_file *file);

#endif
