/* A trace's two formats. */
#ifndef SOURCES_TRACE_LINES_H
#define SOURCES_TRACE_LINES_H

#include <stdio.h>

#include "sources/trace/hit.h"

struct line {
    const struct hit *hit;
    const char *event;
    uint64_t time_ns; /* since 1970 */
    uint64_t dropped; /* hits lost since the line before */
    bool with_stack;
};

void lines_print_heading(FILE *out);
void lines_print_text(FILE *out, const struct line *line);
void lines_print_json(FILE *out, const struct line *line);

#endif
