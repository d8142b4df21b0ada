/* Writing results: through a view, in a format, to an output. */
#ifndef FORMAT_FORMAT_H
#define FORMAT_FORMAT_H

#include "model/view.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
    FORMAT_PYSTATS,
    FORMAT_PROMETHEUS,
    FORMAT_COUNT,
};

const char *format_name(enum format format);
bool format_from_name(const char *name, enum format *format);
bool format_from_extension(const char *path, enum format *format);

/* Whether the format can be written once an interval. HTML and pystats cannot. */
bool format_has_intervals(enum format format);

struct writer_options {
    const struct view *view; /* must outlive the writer */
    enum format format;
    const char *path; /* or NULL for `standard` */
    int standard;     /* STDOUT_FILENO or STDERR_FILENO */
    bool intervals;
    bool thorough; /* text lists each opcode's predecessors and successors too */
};

struct writer;

/* Call it before counting starts: it refuses a path that cannot be written. Like
 * writer_write(), it reports its own failure and returns 0 or a negative errno. */
int writer_open(const struct writer_options *options, struct writer **writer);

/* With `intervals`, pass each interval's own counts. They are appended (JSON as one
 * line), except that Prometheus replaces the file with running totals, which the
 * writer keeps. Warnings go to stderr too, once each, unless they are already in
 * front of the user as part of the result. */
int writer_write(struct writer *writer, const struct result *result);

void writer_close(struct writer *writer);

#endif
