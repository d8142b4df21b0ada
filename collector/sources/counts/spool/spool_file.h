/* The spool as a file, and its address as a resource limit.
 * Functions that return int report their own failure. */
#ifndef SOURCES_COUNTS_SPOOL_SPOOL_FILE_H
#define SOURCES_COUNTS_SPOOL_SPOOL_FILE_H

#include <stdint.h>
#include <sys/types.h>

#include <vmtally/spool.h>

#include "base/memory.h"

struct spool_file {
    struct vmt_spool *shared; /* NULL until the file has been made */
    uint64_t address;
    int fd; /* locked, so that a later run can tell a file that was left behind */
    char path[VMT_SPOOL_PATH_SIZE];
    struct memory_cleanup cleanup;
};

/* It is all zeros, and belongs to the user that COMMAND will be. */
int spool_file_make(struct spool_file *file);
void spool_file_remove(struct spool_file *file);
bool spool_file_is_there(const struct spool_file *file);

/* Gives the address to a child of ours that has our limits. */
int spool_file_mark(const struct spool_file *file, pid_t pid);
bool spool_file_has_marked(const struct spool_file *file, pid_t pid);

#endif
