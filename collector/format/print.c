#include "format/print.h"

#include <errno.h>
#include <stdlib.h>

static const struct {
    int (*print)(FILE *out, const struct document *document);
    struct summary_room room;
} documents[FORMAT_COUNT] = {
    [FORMAT_TEXT] = {document_print_text, {.rows = 15, .columns = 6}},
    [FORMAT_MARKDOWN] = {document_print_markdown, {.rows = 25, .columns = 8, .neighbours = true}},
    [FORMAT_HTML] = {document_print_html,
                     {.rows = 500, .columns = 64, .neighbours = true, .pictures = true}},
};

struct summary_room print_room(enum format format, size_t top)
{
    struct summary_room room = documents[format].room;

    if (top)
        room.rows = top;
    return room;
}

int print_document(FILE *out, enum format format, struct document *document)
{
    int err = document->error ? document->error : documents[format].print(out, document);

    document_release(document);
    return err;
}

int print_to_output(struct output *output, int (*print)(FILE *out, const void *context),
                    const void *context)
{
    char *data = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&data, &size);
    int err = out ? print(out, context) : -ENOMEM;

    if (out && (ferror(out) | fclose(out)) && !err)
        err = -ENOMEM;
    if (err)
        message_error(err, "cannot present the result: %s", result_strerror(err));
    else
        err = output_write(output, data, size);
    free(data);
    return err;
}

void print_warnings(const struct strings *warnings, enum format format, const char *path,
                    struct strings *told)
{
    if (format == FORMAT_TEXT && !path)
        return;
    for (size_t i = 0; i < warnings->count; i++) {
        if (!strings_has(told, warnings->items[i]) && !strings_append(told, warnings->items[i]))
            message_warning("%s", warnings->items[i]);
    }
}
