/* A document as one HTML page that needs no network. Its scripts draw all but the heading. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "present/format.h"
#include "present/formats/html_data.h"

#define INCLUDE(file) ".incbin \"collector/present/page/" file "\"\n"
#define EMBED(name, includes)                                                                      \
    __asm__(".pushsection .rodata\n" #name ":\n" includes ".byte 0\n.popsection");                 \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_html, INCLUDE("page.html"));
EMBED(page_css,
      INCLUDE("page.css") INCLUDE("overview.css") INCLUDE("tables.css") INCLUDE("explorer.css"));
/* clang-format off */
EMBED(page_js, INCLUDE("text.js") INCLUDE("tables.js") INCLUDE("listing.js") INCLUDE("heat.js")
               INCLUDE("filter.js") INCLUDE("overview.js") INCLUDE("profile.js") INCLUDE("tree.js")
               INCLUDE("canvas.js") INCLUDE("flame.js") INCLUDE("timeline.js") INCLUDE("panel.js")
               INCLUDE("explorer.js") INCLUDE("page.js"));
/* clang-format on */

static void put_entity(FILE *out, char character)
{
    fprintf(out, "&#%d;", character);
}

/* Prints `text` as text, between two pieces of markup. */
static void html_put(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    text_put_escaped(out, text, "<>&", put_entity);
    fputs(after, out);
}

/* For a reader without scripts: the first rows of the open tables, as the terminal has them. */
static int print_as_text(FILE *out, const struct document *document)
{
    struct document brief = {.tables = memory_alloc(document->table_count, sizeof(struct table))};
    struct buffer text;
    char *rest;

    for (enum chapter chapter = 0; chapter < CHAPTER_SOURCE; chapter++) {
        for (size_t i = 0; i < document->table_count; i++) {
            struct table table = document->tables[i];

            table.entry_count =
                MIN(table.entry_count, format_text.document.rows * table.column_count);
            if (table.chapter == chapter && !table.folded)
                brief.tables[brief.table_count++] = table;
        }
    }
    buffer_open(&text);
    int err = format_text.print_document(text.stream, &brief);
    buffer_flush(&text);
    for (char *line = text.size ? strtok_r(text.bytes, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest))
        html_put(out, line[0] == ' ' ? "" : "\n", line, "\n");
    buffer_close(&text);
    free(brief.tables);
    return err;
}

/* 1 and 2 for the sides of a comparison, whose facts stand apart, and else 0. */
static int side_of(const char *fact)
{
    return text_starts_with(fact, "base ") + 2 * text_starts_with(fact, "head ");
}

static void print_facts(FILE *out, const struct document *document)
{
    for (size_t i = 0; i < document->facts.count; i++) {
        const char *fact = document->facts.items[i];
        const char *colon = strchr(fact, ':');

        if (i && side_of(fact) != side_of(document->facts.items[i - 1]))
            fputs("</dl>\n<dl class=\"facts\">\n", out);
        fprintf(out, "<div><dt>%.*s</dt>", (int)(colon - fact), fact); /* names are ours */
        html_put(out, "<dd>", colon + 2, "</dd></div>\n");
    }
}

static void print_notices(FILE *out, const struct document *document)
{
    if (document->gate.outcome != GATE_NONE)
        fprintf(out, "<p class=\"notice %s\"><strong>The gate %s</strong></p>\n",
                document->gate.outcome == GATE_PASSED ? "passed" : "failed", document->gate.words);
    for (size_t i = 0; i < document->warnings.count; i++)
        html_put(out, "<p class=\"notice warning\"><strong>Warning:</strong> ",
                 document->warnings.items[i], "</p>\n");
}

static int print_slot(FILE *out, const struct document *document, const char *slot)
{
    if (text_starts_with(slot, "{{title}}"))
        html_put(out, "", document->title, "");
    else if (text_starts_with(slot, "{{style}}"))
        fputs(page_css, out);
    else if (text_starts_with(slot, "{{script}}"))
        fputs(page_js, out);
    else if (text_starts_with(slot, "{{facts}}"))
        print_facts(out, document);
    else if (text_starts_with(slot, "{{notices}}"))
        print_notices(out, document);
    else if (text_starts_with(slot, "{{data}}"))
        html_print_data(out, document);
    else
        return print_as_text(out, document);
    return 0;
}

static int print_document(FILE *out, const struct document *document)
{
    const char *rest = page_html;
    int err = 0;

    for (const char *slot; !err && (slot = strstr(rest, "{{")); rest = strchr(slot, '}') + 2) {
        fwrite(rest, 1, slot - rest, out);
        err = print_slot(out, document, slot);
    }
    fputs(rest, out);
    return err;
}

const struct format format_html = {
    .name = "html",
    .extension = "htm",
    .wants_timeline = true,
    .print_document = print_document,
    .document = {.rows = 10000, .columns = 5, .neighbours = true, .is_page = true},
};
