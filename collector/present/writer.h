/* Writing results and comparisons: in a format, to an output. Each function reports its
 * own failure, and returns 0 or a negative errno. */
#ifndef PRESENT_WRITER_H
#define PRESENT_WRITER_H

#include "present/format.h"

struct writer_options {
    const struct view *view; /* must outlive the writer */
    const struct format *format;
    const char *path; /* or NULL for `standard` */
    int standard;     /* STDOUT_FILENO or STDERR_FILENO */
    bool intervals;
    bool neighbours; /* text lists each opcode's predecessors and successors too */
};

struct writer;

/* Call it before counting starts: it refuses a path that cannot be written. */
int writer_open(const struct writer_options *options, struct writer **writer);

/* Writes a result through the view. With `intervals`, pass each interval's own counts.
 * Warnings go to stderr too, once each, unless they are already in front of the user as
 * part of the result. */
int writer_write(struct writer *writer, const struct result *result, bool last);

int writer_write_findings(struct writer *writer, const struct result *result,
                          const struct findings *findings);
int writer_write_comparison(struct writer *writer, const struct comparison *comparison);

void writer_close(struct writer *writer);

#endif
