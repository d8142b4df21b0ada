#include "present/formats/tables.h"

#include "present/tables/changes.h"
#include "present/tables/explanation.h"
#include "present/tables/paths.h"

int tables_print(FILE *out, const struct table_style *style, struct document *document)
{
    if (!style->room.pictures) /* the page does it in its own way */
        paths_shorten(document);

    int err = document->error ? document->error : style->print(out, document);

    document_release(document);
    return err;
}

/* A page opens on findings whenever it has the time to measure them by. */
static void add_findings(struct document *document, const struct printing *printing)
{
    struct findings findings;

    if (printing->findings) {
        explanation_add(document, printing->findings);
    } else if (printing->result->by & BY_CODE && result_total(printing->result, KIND_CPU_TIME)) {
        document_check(document,
                       findings_make(printing->result, &printing->view->charge_to, &findings));
        if (!document->error)
            explanation_add(document, &findings);
        findings_release(&findings);
    }
}

int tables_print_result(FILE *out, const struct table_style *style, const struct printing *printing)
{
    const struct view *view = printing->view;
    struct summary_room room = style->room;
    struct document document = {.filtered = view->file != NULL};

    if (printing->findings && !room.pictures) {
        explanation_build(&document, printing->result, printing->findings, room.one_screen);
        return tables_print(out, style, &document);
    }
    if (view->top)
        room.rows = view->top;
    room.neighbours |= printing->thorough;
    if (printing->written)
        putc('\n', out);
    summary_build(&document, printing->result, &room);
    if (room.pictures)
        add_findings(&document, printing);
    if (view->file && !result_row_count(printing->result))
        document_fact(&document, "rows: none in a file that matches '%s'", view->file);
    return tables_print(out, style, &document);
}

int tables_print_comparison(FILE *out, const struct table_style *style,
                            const struct comparison *comparison)
{
    size_t top = comparison->options->view.top;
    struct summary_room room = style->room;
    struct document document = {0};

    if (top)
        room.rows = top;
    changes_summarize(&document, comparison, &room);
    return tables_print(out, style, &document);
}
