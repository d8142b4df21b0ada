/* Reading the Python source files that a result names. */
#ifndef SYMBOLS_SOURCE_FILE_H
#define SYMBOLS_SOURCE_FILE_H

#include <stdio.h>

#define SOURCE_FILE_SIZE_LIMIT (8 << 20)

/* The name comes from the watched program or from somebody's file, and must not
 * draw a secret into a report. So this opens only regular files that are really
 * named *.py or *.pyw or that start with a Python "#!" line, and under sudo only
 * with the invoking user's rights. For anything else, it returns NULL. */
FILE *source_file_open(const char *path);

#endif
