/* Reading one of the Python source files that a result names. */
#ifndef PROCESS_SOURCE_FILE_H
#define PROCESS_SOURCE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SOURCE_FILE_SIZE_LIMIT (8 << 20)

struct source_file {
    char *text; /* to free; a NUL follows */
    size_t size;
    uint32_t checksum;
    uint64_t written_ns, changed_ns; /* its mtime and ctime */
};

/* `root` is the folder that stands for "/", or AT_FDCWD for our own.
 *
 * The name comes from the watched program or from somebody's file, and must not
 * draw a secret into a report. So this reads only regular files that are really
 * named *.py or *.pyw or that start with a Python "#!" line, and under sudo only
 * with the invoking user's rights. For anything else, it returns false. */
bool source_file_read(int root, const char *path, struct source_file *file);

#endif
