#include "present/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/interner.h"
#include "base/memory.h"
#include "base/message.h"
#include "explain/findings.h"
#include "present/print.h"

struct writer {
    struct writer_options options;
    struct output *output;
    struct interner warned; /* the warnings already on stderr */
    struct printing printing;
    const struct comparison *comparison;
};

int writer_open(const struct writer_options *options, struct writer **opened)
{
    bool streams = options->intervals && options->format->intervals == INTERVALS_APPENDED;
    struct writer *writer = memory_alloc(1, sizeof(*writer));
    int err;

    writer->options = *options;
    writer->printing = (struct printing){.view = options->view,
                                         .neighbours = options->neighbours,
                                         .intervals = options->intervals,
                                         .totals = result_new()};
    if (options->format->is_binary && !options->path && isatty(options->standard))
        err = message_error(-EINVAL, "%s is a binary format, and not for a terminal; add -o FILE",
                            options->format->name);
    else
        err = output_open(options->path, options->standard, streams ? OUTPUT_STREAM : OUTPUT_WHOLE,
                          &writer->output);
    if (err)
        writer_close(writer);
    *opened = err ? NULL : writer;
    return err;
}

static void print_warnings(struct writer *writer, const struct problems *problems)
{
    if (writer->options.format->for_terminal && !writer->options.path)
        return;
    for (size_t i = 0; i < problems->count; i++) {
        const char *warning = problems->items[i].text;
        uint32_t known = writer->warned.count;

        if (writer->printing.findings && findings_replace_warning(&problems->items[i]))
            continue;
        if (interner_add(&writer->warned, warning, strlen(warning)) == known)
            message_warning("%s", warning);
    }
}

static int print_result(FILE *out, const void *context)
{
    const struct writer *writer = context;

    return print_result_as(writer->options.format, out, &writer->printing);
}

int writer_write(struct writer *writer, const struct result *result, bool last)
{
    struct printing *printing = &writer->printing;
    struct view view = *writer->options.view;
    struct result *viewed;

    if (!writer->options.format->wants_top_rows)
        view.top = 0;
    view.callees = writer->options.format->callees;
    view.keeps_timeline = writer->options.format->wants_timeline;
    view.omits_counting = writer->options.format->document.is_page;

    viewed = view_apply(&view, result);
    if (writer->options.format->warn)
        writer->options.format->warn(viewed);

    printing->result = viewed;
    printing->last = last;
    printing->elapsed += (double)result->nanoseconds / 1e9;
    if (!printing->written) {
        printing->first_by = viewed->by;
        printing->first_callees = viewed->with_callees != NULL;
        printing->first_estimates = viewed->estimated.count > 0;
    }
    print_warnings(writer, &viewed->problems);

    int err = print_to_output(writer->output, print_result, writer);
    printing->written++;
    result_free(viewed);
    return err;
}

int writer_write_findings(struct writer *writer, const struct result *result,
                          const struct findings *findings)
{
    writer->printing.findings = findings;
    return writer_write(writer, result, true);
}

static int print_comparison(FILE *out, const void *context)
{
    const struct writer *writer = context;

    return print_comparison_as(writer->options.format, out, writer->comparison);
}

int writer_write_comparison(struct writer *writer, const struct comparison *comparison)
{
    writer->comparison = comparison;
    print_warnings(writer, &comparison->problems);
    return print_to_output(writer->output, print_comparison, writer);
}

void writer_close(struct writer *writer)
{
    if (!writer)
        return;
    output_close(writer->output);
    interner_clear(&writer->warned);
    result_free(writer->printing.totals);
    free(writer);
}
