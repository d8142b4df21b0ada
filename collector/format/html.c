/* A document as one HTML page that needs no network. The tables are complete
 * without the script, which only sorts and filters them. */
#include "format/tables.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n"                                                   \
            ".incbin \"collector/format/page/" file "\"\n"                                         \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_html, "page.html");
EMBED(page_css, "page.css");
EMBED(page_js, "page.js");

static const char *const column_classes[] = {
    [COLUMN_TEXT] = "text", [COLUMN_CODE] = "code", [COLUMN_NUMBER] = "number",
    [COLUMN_BAR] = "bar",   [COLUMN_RATE] = "bar",  [COLUMN_HEAT] = "heat",
};

static void put_entity(FILE *out, char character)
{
    fprintf(out, "&#%d;", character);
}

static void put(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    text_put_escaped(out, text, "<>&\"'", put_entity);
    fputs(after, out);
}

static const struct column *column_of(const struct table *table, size_t entry)
{
    return &table->columns[entry % table->column_count];
}

/* The largest value in one column, or in all shaded ones, which share a scale. */
static double largest(const struct table *table, size_t column)
{
    bool shaded = table->columns[column].type == COLUMN_HEAT;
    double most = 0;

    for (size_t i = shaded ? 0 : column; i < table->entry_count;
         i += shaded ? 1 : table->column_count) {
        if (!shaded || column_of(table, i)->type == COLUMN_HEAT)
            most = fmax(most, fabs(table->entries[i].value));
    }
    return most;
}

static double fill_of(enum column_type type, double value, double most)
{
    if (!(most > 0) || !isfinite(most))
        return 0;
    if (type == COLUMN_HEAT)
        return pow(value / most, 0.25); /* counts span many decades */
    return type == COLUMN_BAR ? fabs(value) / most : value;
}

static void print_entry(FILE *out, const struct table *table, size_t index, double most)
{
    const struct column *column = column_of(table, index);
    const struct entry *entry = &table->entries[index];

    fprintf(out, "<td class=\"%s%s\"", column_classes[column->type],
            entry->value < 0 ? " down" : "");
    if (!isnan(entry->value)) {
        fprintf(out, " data-value=\"%.15g\"", fmin(entry->value, 1e300));
        if (column->type >= COLUMN_BAR)
            fprintf(out, " style=\"--fill:%.3f\"", fill_of(column->type, entry->value, most));
    }
    if (column->type == COLUMN_HEAT) {
        put(out, " title=\"", table->entries[index - index % table->column_count].text, ", then ");
        put(out, "", column->name, ": ");
        put(out, "", entry->text, "\"></td>");
    } else {
        put(out, ">", entry->text, "</td>");
    }
}

static void print_grid(FILE *out, const struct table *table)
{
    size_t width = table->column_count;
    double most[width];

    fprintf(out, "<div class=\"scroll%s\"><table>\n<thead><tr>",
            table->columns[width - 1].type == COLUMN_HEAT ? " map" : "");
    for (size_t i = 0; i < width; i++) {
        most[i] = largest(table, i);
        fprintf(out, "<th class=\"%s\" scope=\"col\">", column_classes[table->columns[i].type]);
        put(out, "<button>", table->columns[i].name, "</button></th>");
    }
    fputs("</tr></thead>\n<tbody>\n", out);
    for (size_t i = 0; i < table->entry_count; i++) {
        if (i % width == 0)
            fputs("<tr>", out);
        print_entry(out, table, i, most[i % width]);
        if ((i + 1) % width == 0)
            fputs("</tr>\n", out);
    }
    fputs("</tbody></table></div>\n", out);
}

static void print_tables(FILE *out, const struct document *document)
{
    for (size_t i = 0; i < document->table_count; i++) {
        const struct table *table = &document->tables[i];

        fprintf(out, "<details id=\"table-%zu\" open>\n", i + 1);
        put(out, "<summary><h2>", table->title, "</h2></summary>\n");
        if (table->entry_count)
            print_grid(out, table);
        for (size_t j = 0; j < table->notes.count; j++)
            put(out, "<p class=\"note\">", table->notes.items[j], "</p>\n");
        fputs("</details>\n", out);
    }
}

static void print_slot(FILE *out, const struct document *document, const char *slot)
{
    if (text_starts_with(slot, "{{title}}")) {
        put(out, "", document->title, "");
    } else if (text_starts_with(slot, "{{style}}")) {
        fputs(page_css, out);
    } else if (text_starts_with(slot, "{{script}}")) {
        fputs(page_js, out);
    } else if (text_starts_with(slot, "{{facts}}")) {
        for (size_t i = 0; i < document->facts.count; i++)
            put(out, "<li>", document->facts.items[i], "</li>\n");
    } else if (text_starts_with(slot, "{{warnings}}")) {
        for (size_t i = 0; i < document->warnings.count; i++)
            put(out, "<p class=\"warning\">Warning: ", document->warnings.items[i], "</p>\n");
    } else if (text_starts_with(slot, "{{contents}}")) {
        for (size_t i = 0; i < document->table_count; i++) {
            fprintf(out, "<a href=\"#table-%zu\">", i + 1);
            put(out, "", document->tables[i].title, "</a>\n");
        }
    } else {
        print_tables(out, document);
    }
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

static const struct table_style style = {
    print_document, {.rows = 500, .columns = 64, .neighbours = true, .pictures = true}};

static int print_result(FILE *out, const struct printing *printing)
{
    return tables_print_result(out, &style, printing);
}

static int print_comparison(FILE *out, const struct comparison *comparison)
{
    return tables_print_comparison(out, &style, comparison);
}

const struct format format_html = {
    .name = "html",
    .extension = "htm",
    .print_result = print_result,
    .print_comparison = print_comparison,
};
