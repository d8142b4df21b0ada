#include "present/print.h"

#include "base/buffer.h"
#include "base/message.h"
#include "present/tables/changes.h"
#include "present/tables/explanation.h"
#include "present/tables/paths.h"
#include "present/tables/report.h"
#include "present/tables/sources.h"

int print_document_as(const struct format *format, FILE *out, struct document *document)
{
    if (!document->options.is_page) /* which has tooltips for the whole paths */
        paths_shorten(document);

    int err = document->error ?: format->print_document(out, document);
    document_release(document);
    return err;
}

static struct document empty_document(const struct format *format, const struct view *view)
{
    struct document document = {.options = format->document, .filtered = view->file != NULL};

    if (view->top)
        document.options.rows = view->top;
    return document;
}

/* The findings make these warnings needless, but the tables beneath them do not. */
static void add_replaced_warnings(struct document *document, const struct problems *problems)
{
    size_t tables = document->table_count;

    document->chapter = CHAPTER_TOTALS;
    for (size_t i = 0; i < problems->count; i++) {
        if (!findings_replace_warning(&problems->items[i]))
            continue;
        if (document->table_count == tables)
            document_table(document, "Limits of these counts");
        document_note(document, "%s", problems->items[i].text);
    }
}

/* A page has every table, and opens on findings whenever it has the time to measure them by. */
static void complete_page(struct document *document, const struct printing *printing)
{
    const struct result *result = printing->result;
    const struct findings *findings = printing->findings;
    struct findings own = {0};

    if (findings) {
        add_replaced_warnings(document, &result->problems);
        report_add_tables(document, result);
    } else if (result->by & BY_CODE &&
               (result_total(result, KIND_CPU_TIME) || result_total(result, KIND_WAIT_TIME))) {
        findings_make(result, &printing->view->charge_to, &own);
        findings = &own;
        explanation_add(document, findings);
    }
    /* The graph tells the same, and better. */
    for (size_t i = 0; findings && result->by & BY_STACK && i < document->table_count; i++)
        document->tables[i].folded |= document->tables[i].chapter == CHAPTER_PLACES;
    document_check(document, flame_of_result(&document->flame, result, findings));
    sources_add(document, result);
    findings_release(&own);
}

int print_result_as(const struct format *format, FILE *out, const struct printing *printing)
{
    if (!format->print_document)
        return format->print_result(out, printing);

    const struct view *view = printing->view;
    struct document document = empty_document(format, view);

    document.options.neighbours |= printing->neighbours;
    if (printing->findings)
        explanation_build(&document, printing->result, printing->findings);
    else
        report_build(&document, printing->result);
    if (document.options.is_page)
        complete_page(&document, printing);
    if (view->file && !result_row_count(printing->result))
        document_fact(&document, "rows: none in a file that matches '%s'", view->file);
    if (printing->written)
        putc('\n', out);
    return print_document_as(format, out, &document);
}

int print_comparison_as(const struct format *format, FILE *out, const struct comparison *comparison)
{
    if (!format->print_document)
        return format->print_comparison(out, comparison);

    struct document document = empty_document(format, &comparison->options->view);
    changes_build(&document, comparison);
    return print_document_as(format, out, &document);
}

int print_to_output(struct output *output, int (*print)(FILE *out, const void *context),
                    const void *context)
{
    struct buffer buffer;

    buffer_open(&buffer);
    int err = print(buffer.stream, context);
    buffer_flush(&buffer);
    if (err)
        message_error(err, "cannot present the result: %s", result_strerror(err));
    else
        err = output_write(output, buffer.bytes, buffer.size);
    buffer_close(&buffer);
    return err;
}
