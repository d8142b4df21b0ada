/* A result or a comparison as people read it: facts, warnings and tables. Text,
 * Markdown and HTML are three ways to print one. */
#ifndef PRESENT_DOCUMENT_H
#define PRESENT_DOCUMENT_H

#include <stdint.h>
#include <stdio.h>

#include "base/message.h"
#include "base/strings.h"
#include "compare/gate.h"
#include "model/buckets.h"
#include "model/key.h"
#include "present/tables/flame.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_CODE,    /* text whose blanks matter */
    COLUMN_PATH,    /* a file; or "file:line", and then the line is the entry's value */
    COLUMN_PROSE,   /* sentences, in the last column; text prints them under the row */
    COLUMN_VERDICT, /* "better", "worse" or nothing */
    COLUMN_HIDDEN,  /* text by which a row can be found */
    COLUMN_LINE,    /* the number of a line of a listing */
    COLUMN_NUMBER,
    COLUMN_BAR,  /* a number, drawn against the column's largest */
    COLUMN_RATE, /* a number, drawn against 1 */
    COLUMN_HEAT, /* a number, shown only as a shade */
};

struct column {
    char *name;
    enum column_type type;
};

struct entry {
    char *text;   /* printable */
    double value; /* for sorting and drawing; NAN for plain text and unknown numbers */
};

/* The page groups its tables so, in this order. Other formats keep the order of their making. */
enum chapter {
    CHAPTER_GATE,
    CHAPTER_WALL,
    CHAPTER_FINDINGS,
    CHAPTER_REGIONS,
    CHAPTER_TOTALS,
    CHAPTER_PLACES,
    CHAPTER_INTERPRETER,
    CHAPTER_BREAKDOWNS,
    CHAPTER_SOURCE, /* a table's title is its file */
    CHAPTERS
};

struct table {
    char *title;
    enum chapter chapter;
    bool folded;        /* of second interest: closed at first in Markdown and on the page */
    bool continues;     /* it has the rows of the table before it, and further columns */
    int32_t line_count; /* of the file, for a listing */
    struct column *columns;
    size_t column_count;
    struct entry *entries; /* row after row */
    size_t entry_count;
    size_t rows_left_out;
    struct strings notes;
};

/* What a format has room for. */
struct document_options {
    size_t rows;     /* of each table */
    size_t columns;  /* of counts, side by side */
    bool neighbours; /* each opcode's predecessors and successors */
    bool is_brief;   /* only as many findings as fit a screen */
    bool is_page;    /* it has findings, a heat map, a flame graph and source listings too */
};

/* Start from the options, and zeros. It is not fit to print if `error` is set. */
struct document {
    struct document_options options;
    const char *title;
    bool filtered; /* rows were left out on purpose, so the rest is not only the unattributed */
    struct strings facts; /* "name: value" */
    struct strings warnings;
    struct gate gate;
    struct flame flame;
    struct strings changed_files; /* whose source is left out, as it may not be what ran */
    enum chapter chapter;         /* of the tables to come */
    struct table *tables;
    size_t table_count;
    int error;
};

void document_release(struct document *document);

/* Remembers `error` if it is the first. */
void document_check(struct document *document, int error);

/* A sum, or an error if it overflows. */
uint64_t document_sum(struct document *document, uint64_t a, uint64_t b);

void document_fact(struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);

/* Starts a table. Give it its columns, then its entries from left to right. */
void document_table(struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);
struct table *document_last_table(const struct document *document);
void document_column(struct document *document, enum column_type type, const char *name);
void document_note(struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);

/* Notes how many of `count` rows there was no room for, if any. */
void document_note_more(struct document *document, size_t count);

void document_entry(struct document *document, double value, const char *format, ...)
    PRINTF_LIKE(3, 4);
void document_text(struct document *document, const char *text);
void document_count(struct document *document, uint64_t count);
/* As "~1,200", or a time in nanoseconds as "~1,200.5 ms". */
void document_estimate(struct document *document, const char *sign, long double size, bool is_time);
/* In its unit, and marked if it is an estimate. An exact time is as "1,200.500 ms". */
void document_amount(struct document *document, uint64_t amount, enum unit unit, bool is_estimate);
/* The mean of none is unknown. */
void document_mean_time(struct document *document, uint64_t nanoseconds, uint64_t count);
void document_bucket(struct document *document, const struct bucket *bucket); /* "< 10 ms" */
void document_share(struct document *document, double part, double whole);
void document_unknown(struct document *document);

/* The columns for rows with the keys `by`, and one row's entries in them. `detail` is another name
 * for that column, or NULL. A NULL key is the unattributed rest. */
void document_key_columns(struct document *document, unsigned by, const char *detail);
void document_key(struct document *document, unsigned by, const struct key *key);

/* A key's file and line alone, for a COLUMN_PATH. */
void document_place(struct document *document, const struct key *key);

static inline bool column_is_text(const struct column *column)
{
    return column->type < COLUMN_LINE;
}

#endif
