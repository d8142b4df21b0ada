/* From a result, through its view and format, to the output. */
#include "format/format.h"

#include <errno.h>
#include <stdlib.h>

#include "format/csv.h"
#include "format/json.h"
#include "format/print.h"
#include "format/prometheus.h"
#include "format/pystats.h"

struct writer {
    struct writer_options options;
    struct output *output;
    struct strings told;   /* the warnings already on stderr */
    struct result *totals; /* Prometheus's */
    struct result *viewed; /* the result being written */
    size_t written;
    double elapsed;
    unsigned first_by; /* CSV keeps the columns of its header */
};

int writer_open(const struct writer_options *options, struct writer **opened)
{
    bool streams = options->intervals && options->format != FORMAT_PROMETHEUS;
    struct writer *writer = malloc(sizeof(*writer));
    int err;

    if (writer)
        *writer = (struct writer){.options = *options, .totals = result_new()};
    if (!writer || !writer->totals)
        err = message_error(-ENOMEM, "out of memory");
    else
        err = output_open(options->path, options->standard, streams ? OUTPUT_STREAM : OUTPUT_WHOLE,
                          &writer->output);
    if (err)
        writer_close(writer);
    *opened = err ? NULL : writer;
    return err;
}

static int print_summary(FILE *out, const struct writer *writer)
{
    const struct writer_options *options = &writer->options;
    struct summary_room room = print_room(options->format, options->view->top);
    const char *file = options->view->file;
    struct document document = {.filtered = file != NULL};

    room.neighbours |= options->thorough;
    if (writer->written)
        putc('\n', out);
    summary_build(&document, writer->viewed, &room);
    if (file && !result_row_count(writer->viewed))
        document_fact(&document, "rows: none in a file that matches '%s'", file);
    return print_document(out, options->format, &document);
}

static int print_viewed(FILE *out, const void *context)
{
    const struct writer *writer = context;
    bool intervals = writer->options.intervals;

    switch (writer->options.format) {
    case FORMAT_JSON:
        json_print_result(out, writer->viewed, intervals);
        return 0;
    case FORMAT_CSV:
        csv_print_result(out, writer->viewed,
                         &(struct csv_options){.by = writer->first_by,
                                               .header = !writer->written,
                                               .elapsed = intervals ? &writer->elapsed : NULL});
        return 0;
    case FORMAT_PYSTATS:
        return pystats_print(out, writer->viewed);
    case FORMAT_PROMETHEUS:
        return prometheus_print(out, writer->totals);
    default:
        return print_summary(out, writer);
    }
}

static int prepare(struct writer *writer, const struct result *result)
{
    enum format format = writer->options.format;
    struct view view = *writer->options.view;
    size_t top = view.top;

    /* A summary cuts each of its tables, and Prometheus keeps the rows that it began with. */
    if (format != FORMAT_JSON && format != FORMAT_CSV)
        view.top = 0;

    int err = view_apply(&view, result, &writer->viewed);
    if (!err && format == FORMAT_PROMETHEUS)
        err = prometheus_add(writer->totals, writer->viewed, top ? top : PROMETHEUS_ROWS);
    if (!err && !writer->written)
        writer->first_by = writer->viewed->by;
    writer->elapsed += (double)result->nanoseconds / 1e9;
    return err;
}

int writer_write(struct writer *writer, const struct result *result)
{
    int err = prepare(writer, result);

    if (err) {
        message_error(err, "cannot present the result: %s", result_strerror(err));
    } else {
        print_warnings(&writer->viewed->warnings, writer->options.format, writer->options.path,
                       &writer->told);
        err = print_to_output(writer->output, print_viewed, writer);
        writer->written++;
    }
    result_free(writer->viewed);
    writer->viewed = NULL;
    return err;
}

void writer_close(struct writer *writer)
{
    if (!writer)
        return;
    output_close(writer->output);
    strings_clear(&writer->told);
    result_free(writer->totals);
    free(writer);
}
