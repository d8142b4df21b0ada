/* A document for a pull request, in GitHub's Markdown. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "present/format.h"

/* GitHub takes 65,536 characters. The rest is for the heading and the facts. */
#define COMMENT_ROOM 60000

static bool is_markup(const char *start, const char *at)
{
    switch (*at) {
    case '_': /* inside a word it is no emphasis, and opcode names stay readable */
        return at == start || !isalnum((unsigned char)at[-1]) || !isalnum((unsigned char)at[1]);
    case ':': /* a link or an emoji, but not file:line */
        return at[1] && at[1] != ' ' && !isdigit((unsigned char)at[1]);
    case '.':
        return at - start >= 3 && strncasecmp(at - 3, "www", 3) == 0;
    default:
        return strchr("\\`*[]<>|&~!$@#", *at) != NULL;
    }
}

/* Entities, since backslashes do not work inside HTML. */
static void put_text(FILE *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        if (is_markup(text, at))
            fprintf(out, "&#%d;", *at);
        else
            putc(*at, out);
        /* Mentions, references and addresses are found after entities are decoded. */
        if (*at == '@' || *at == '#')
            fputs("<!-- -->", out);
    }
}

static void put_line(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_text(out, text);
    fputs(after, out);
}

static void print_grid(FILE *out, const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        put_line(out, "| ", table->columns[i].name, " ");
    fputs("|\n", out);
    for (size_t i = 0; i < table->column_count; i++)
        fputs(column_is_text(&table->columns[i]) ? "| --- " : "| ---: ", out);
    fputs("|\n", out);
    for (size_t row = 0; row < table->entry_count; row += table->column_count) {
        for (size_t i = 0; i < table->column_count; i++)
            put_line(out, "| ", table->entries[row + i].text, " ");
        fputs("|\n", out);
    }
    putc('\n', out);
}

static void print_table(FILE *out, const struct table *table)
{
    fputs(table->folded ? "\n<details>\n" : "\n<details open>\n", out);
    put_line(out, "<summary>", table->title, "</summary>\n\n");
    if (table->entry_count)
        print_grid(out, table);
    for (size_t i = 0; i < table->notes.count; i++)
        put_line(out, "", table->notes.items[i], "\n\n");
    fputs("</details>\n", out);
}

static void print_facts(FILE *out, const struct document *document)
{
    for (size_t i = 0; i < document->facts.count; i++)
        put_line(out, "- ", document->facts.items[i], "\n");
}

static void print_warning(FILE *out, const char *text)
{
    char *warning = text_printable_copy(text);

    put_line(out, "\n> **Warning:** ", warning, "\n");
    free(warning);
}

/* The parts of a document are its warnings, and then its tables. */
static size_t part_count(const struct document *document)
{
    return document->warnings.count + document->table_count;
}

static void print_part(FILE *out, const struct document *document, size_t part)
{
    if (part < document->warnings.count)
        print_warning(out, document->warnings.items[part]);
    else
        print_table(out, &document->tables[part - document->warnings.count]);
}

/* Prints the part if it fits in `room`, which then shrinks. Returns whether it did. */
static bool print_if_room(FILE *out, const struct document *document, size_t part, size_t *room)
{
    struct buffer text;

    buffer_open(&text);
    print_part(text.stream, document, part);
    buffer_flush(&text);

    bool fits = text.size <= *room;
    if (fits)
        *room -= fwrite(text.bytes, 1, text.size, out);
    buffer_close(&text);
    return fits;
}

/* A gate's document is a comment: the verdict comes first, and it must not be refused as long. */
static void print_comment(FILE *out, const struct document *document)
{
    size_t room = COMMENT_ROOM, left_out = 0;

    fprintf(out, "## %s: the gate %s\n", document->title, document->gate.words);
    for (size_t part = 0; part < part_count(document); part++)
        left_out += !print_if_room(out, document, part, &room);
    if (left_out)
        fprintf(out,
                "\nLeft out for their length: %zu of the tables and warnings. A smaller "
                "`--top` or another format shows them.\n",
                left_out);
    fputs("\n<details>\n<summary>The two runs</summary>\n\n", out);
    print_facts(out, document);
    fputs("\n</details>\n", out);
}

static int print_document(FILE *out, const struct document *document)
{
    if (document->gate.outcome != GATE_NONE) {
        print_comment(out, document);
        return 0;
    }
    put_line(out, "## ", document->title, "\n\n");
    print_facts(out, document);
    for (size_t part = 0; part < part_count(document); part++)
        print_part(out, document, part);
    return 0;
}

const struct format format_markdown = {
    .name = "markdown",
    .extension = "md",
    .intervals = INTERVALS_APPENDED,
    .print_document = print_document,
    .document = {.rows = 25, .columns = 8, .neighbours = true},
};
