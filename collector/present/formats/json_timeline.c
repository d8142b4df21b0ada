#include "present/formats/json_timeline.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static void put_span(FILE *out, const struct timeline_span *span, struct interner *details)
{
    fprintf(out, "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%u,%" PRIu32 ",", span->from_us,
            span->to_us - span->from_us, span->ns, span->state,
            interner_add(details, span->detail, strlen(span->detail)));
    if (span->stack)
        fprintf(out, "%" PRIu32 "]", span->stack->number);
    else
        fputs("null]", out);
}

static void put_threads(FILE *out, const char *separator, const struct timeline *timeline,
                        struct interner *details)
{
    FOR_EACH_SPAN (timeline) {
        const struct timeline_thread *thread = &timeline->threads[span->thread];
        bool is_first = span == timeline->spans;

        if (is_first || span->thread != span[-1].thread) {
            fprintf(out, "%s%s{\"pid\": %" PRIu32 ", \"tid\": %" PRIu32 ", \"name\": ",
                    is_first ? "" : "]}", is_first ? "" : separator, thread->pid, thread->tid);
            text_put_json(out, thread->name);
            fputs(", \"spans\": [", out);
        } else {
            putc(',', out);
        }
        put_span(out, span, details);
    }
    fputs(timeline->span_count ? "]}" : "", out);
}

void json_put_timeline(FILE *out, const char *separator, const struct timeline *timeline)
{
    struct interner details = {0};

    fprintf(out,
            "%s\"timeline\": {\"start_us\": %" PRIu64 ", \"length_us\": %" PRIu64
            ", \"resolution_us\": %" PRIu64 "%s\"threads\": [",
            separator, timeline->start_us, timeline->length_us, timeline->resolution_us, separator);
    put_threads(out, separator, timeline, &details);
    fprintf(out, "]%s\"states\": [", separator);
    for (enum thread_state state = 0; state < STATES; state++)
        fprintf(out, "%s\"%s\"", state ? ", " : "", state_names(state).word);
    fprintf(out, "]%s\"details\": [", separator);
    for (size_t i = 0; i < details.count; i++) {
        fputs(i ? ", " : "", out);
        text_put_json(out, details.entries[i].bytes);
    }
    fputs("]}", out);
    interner_clear(&details);
}
