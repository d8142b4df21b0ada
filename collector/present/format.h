/* The output formats. Each is one file, which fills in these operations. A format only draws: the
 * view, the findings, the comparison and the tables are made before it is called. */
#ifndef PRESENT_FORMAT_H
#define PRESENT_FORMAT_H

#include <stdio.h>

#include "compare/comparison.h"
#include "explain/findings.h"
#include "present/document.h"

/* One result to print, and where it stands in a series of intervals. */
struct printing {
    const struct result *result; /* it has been through the view */
    const struct view *view;
    const struct findings *findings; /* from explain, or NULL */
    bool neighbours;                 /* the tables have them, whatever the format's options say */

    bool intervals;
    bool last;
    size_t written;        /* results before this one */
    double elapsed;        /* seconds, to the end of this one */
    unsigned first_by;     /* the keys of the first one */
    bool first_callees;    /* whether it had totals with callees */
    bool first_estimates;  /* whether it had estimates */
    struct result *totals; /* empty at first; the format's own, for INTERVALS_TOTALLED */
};

enum intervals {
    INTERVALS_REFUSED,
    INTERVALS_APPENDED,
    INTERVALS_TOTALLED, /* running totals replace the file, from the start of counting */
};

struct format {
    const char *name;
    const char *extension; /* beside the name itself, or NULL */
    enum intervals intervals;
    bool wants_top_rows; /* the view is to apply --top; other formats see to it themselves */
    bool for_terminal;   /* it shows the warnings, so they need not go to stderr as well */
    bool wants_stacks;   /* stat counts by stack, unless it is given another place to count by */
    bool wants_timeline; /* stat keeps one if it samples, and the view passes it on */
    bool is_binary;
    bool prints_findings; /* in print_result() */
    enum view_callees callees;

    void (*warn)(struct result *viewed); /* of what the format cannot hold; or NULL */

    /* A format for people has the first of these, and gets any content as a document. One for
     * programs has the second, and may have the third. They return 0 or an error for
     * result_strerror(). The caller checks the stream. */
    int (*print_document)(FILE *out, const struct document *document);
    int (*print_result)(FILE *out, const struct printing *printing);
    int (*print_comparison)(FILE *out, const struct comparison *comparison);
    struct document_options document;
};

/* The table: X(name) stands for `format_<name>`, in formats/<name>.c. */
#define FORMATS(X)                                                                                 \
    X(text)                                                                                        \
    X(json) X(csv) X(markdown) X(html) X(pystats) X(prometheus) X(folded) X(pprof) X(timeline)

#define AS_DECLARATION(name) extern const struct format format_##name;
FORMATS(AS_DECLARATION)
#undef AS_DECLARATION

extern const struct format *const formats[]; /* ends with NULL */

/* Each gives NULL if there is none. */
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);

enum format_use {
    FORMAT_FOR_RESULT,
    FORMAT_FOR_INTERVALS,
    FORMAT_FOR_COMPARISON,
    FORMAT_FOR_FINDINGS
};
bool format_serves(const struct format *format, enum format_use use);

/* Those that serve, as in "text, json or csv". Returns `buffer`. */
#define FORMAT_NAMES_SIZE 256
char *format_names(char buffer[FORMAT_NAMES_SIZE], enum format_use use);

#endif
