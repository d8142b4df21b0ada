/* A document as one HTML page that needs no network. The tables are complete without the
 * scripts, which sort, filter and link them, and draw the flame graph. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "present/format.h"
#include "present/formats/html_parts.h"

#define INCLUDE(file) ".incbin \"collector/present/page/" file "\"\n"
#define EMBED(name, includes)                                                                      \
    __asm__(".pushsection .rodata\n" #name ":\n" includes ".byte 0\n.popsection");                 \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_html, INCLUDE("page.html"));
EMBED(page_flame, INCLUDE("flame.html"));
EMBED(page_css, INCLUDE("page.css") INCLUDE("tables.css") INCLUDE("flame.css"));
EMBED(page_js, INCLUDE("text.js") INCLUDE("tables.js") INCLUDE("heat.js") INCLUDE("filter.js")
                   INCLUDE("tree.js") INCLUDE("canvas.js") INCLUDE("flame.js") INCLUDE("page.js"));

static const struct heading {
    const char *name;
    const char *note; /* or NULL */
} headings[CHAPTERS] = {
    [CHAPTER_GATE] = {"Gate", NULL},
    [CHAPTER_FINDINGS] = {"Findings", NULL},
    [CHAPTER_TOTALS] = {"Totals", NULL},
    [CHAPTER_PLACES] = {"Places", NULL},
    [CHAPTER_INTERPRETER] = {"Interpreter", NULL},
    [CHAPTER_BREAKDOWNS] = {"Breakdowns", "The counts above again, divided further."},
    [CHAPTER_SOURCE] = {"Source", "The files as they were when this page was made, which may "
                                  "differ from those that ran. A line's figures leave out the "
                                  "Python functions that it calls."},
};

static bool has_chapter(const struct document *document, enum chapter chapter)
{
    for (size_t i = 0; i < document->table_count; i++) {
        if (document->tables[i].chapter == chapter)
            return true;
    }
    return false;
}

static bool starts_a_section(const struct table *table, enum chapter chapter)
{
    return table->chapter == chapter && !table->continues;
}

static bool is_all_zero(const struct table *table)
{
    for (size_t i = 0; i < table->entry_count; i++) {
        if (fabs(table->entries[i].value) > 0)
            return false;
    }
    return table->entry_count > 0;
}

/* One table, and those that continue it. */
static void print_section(FILE *out, const struct document *document, size_t first)
{
    const struct table *table = &document->tables[first];
    bool zero = is_all_zero(table);

    fprintf(out, "<details id=\"table-%zu\"%s%s>\n", first + 1, zero ? " class=\"zero\"" : "",
            table->folded || zero ? "" : " open");
    html_put(out, "<summary><h3>", table->title, "</h3></summary>\n");
    for (;; table++) {
        if (table->entry_count)
            html_print_table(out, table);
        if (table + 1 == document->tables + document->table_count || !table[1].continues)
            break;
    }
    for (size_t i = 0; i < table->notes.count; i++)
        html_put(out, "<p class=\"note\">", table->notes.items[i], "</p>\n");
    fputs("</details>\n", out);
}

static void print_chapter(FILE *out, const struct document *document, enum chapter chapter)
{
    if (!has_chapter(document, chapter))
        return;
    fprintf(out, "<section class=\"chapter\">\n<h2>%s</h2>\n", headings[chapter].name);
    if (headings[chapter].note)
        html_put(out, "<p class=\"note\">", headings[chapter].note, "</p>\n");
    for (size_t i = 0; i < document->table_count; i++) {
        if (starts_a_section(&document->tables[i], chapter))
            print_section(out, document, i);
    }
    fputs("</section>\n", out);
}

static void print_links(FILE *out, const struct document *document, enum chapter chapter)
{
    if (!has_chapter(document, chapter))
        return;
    fprintf(out, "<div><h2>%s</h2>\n", headings[chapter].name);
    for (size_t i = 0; i < document->table_count; i++) {
        if (starts_a_section(&document->tables[i], chapter)) {
            fprintf(out, "<a href=\"#table-%zu\">", i + 1);
            html_put(out, "<span>", document->tables[i].title, "</span></a>\n");
        }
    }
    fputs("</div>\n", out);
}

static void print_flame_link(FILE *out, const struct document *document)
{
    if (!flame_is_empty(&document->flame))
        fputs("<div><h2>Stacks</h2>\n<a href=\"#flame\"><span>Flame graph</span></a>\n</div>\n",
              out);
}

static void print_flame(FILE *out, const struct document *document)
{
    if (flame_is_empty(&document->flame))
        return;
    fputs(page_flame, out);
    fputs("<script id=\"stacks\" type=\"application/json\">", out);
    html_print_flame(out, &document->flame);
    fputs("</script>\n", out);
}

/* The contents and the body have one order: what failed the gate or is slow, the flame graph, and
 * the rest. */
static void print_in_order(FILE *out, const struct document *document,
                           void (*chapter)(FILE *, const struct document *, enum chapter),
                           void (*flame)(FILE *, const struct document *))
{
    chapter(out, document, CHAPTER_GATE);
    chapter(out, document, CHAPTER_FINDINGS);
    flame(out, document);
    for (enum chapter next = CHAPTER_FINDINGS + 1; next < CHAPTERS; next++)
        chapter(out, document, next);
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

static void print_slot(FILE *out, const struct document *document, const char *slot)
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
    else if (text_starts_with(slot, "{{contents}}"))
        print_in_order(out, document, print_links, print_flame_link);
    else
        print_in_order(out, document, print_chapter, print_flame);
}

static int print_document(FILE *out, const struct document *document)
{
    const char *rest = page_html;

    for (const char *slot; (slot = strstr(rest, "{{")); rest = strchr(slot, '}') + 2) {
        fwrite(rest, 1, slot - rest, out);
        print_slot(out, document, slot);
    }
    fputs(rest, out);
    return 0;
}

const struct format format_html = {
    .name = "html",
    .extension = "htm",
    .wants_timeline = true,
    .print_document = print_document,
    .document = {.rows = 500, .columns = 5, .neighbours = true, .is_page = true},
};
