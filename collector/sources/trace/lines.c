#include "sources/trace/lines.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"

#define EVENT_WIDTH 24
#define PLACE_COLUMN (15 + 1 + 7 + 1 + 7 + 1 + EVENT_WIDTH + 1)

static unsigned microseconds(const struct line *line)
{
    return (unsigned)(line->time_ns % SECOND / 1000);
}

static bool has_duration(const struct hit *hit)
{
    uint32_t probe = hit->record->probe.role;

    return probe == VMT_PROBE_GC_PAUSE || probe == VMT_PROBE_GIL_WAIT ||
           probe == VMT_PROBE_IMPORT_LOAD;
}

void lines_print_heading(FILE *out)
{
    fprintf(out, "%-15s %7s %7s %-*s PLACE: DETAIL\n", "TIME", "PID", "TID", EVENT_WIDTH, "EVENT");
}

static void print_text_place(FILE *out, const struct hit_place *place)
{
    if (!place->file[0] && !place->function[0]) {
        fputs("(no Python code)", out);
        return;
    }
    text_put_printable(out, place->function);
    fputs(" (", out);
    text_put_printable(out, place->file);
    fprintf(out, ":%" PRId32 ")", place->line);
}

void lines_print_text(FILE *out, const struct line *line)
{
    const struct hit *hit = line->hit;
    time_t seconds = (time_t)(line->time_ns / SECOND);
    size_t length = strlen(line->event);
    char count[TEXT_COUNT_SIZE];
    struct tm local = {0};

    if (line->dropped)
        fprintf(out, "... %s dropped\n", text_count(count, line->dropped));
    localtime_r(&seconds, &local);
    fprintf(out, "%02d:%02d:%02d.%06u %7" PRIu32 " %7" PRIu32 " ", local.tm_hour, local.tm_min,
            local.tm_sec, microseconds(line), hit->record->pid, hit->record->tid);
    text_put_printable(out, line->event);
    fprintf(out, "%*s ", length < EVENT_WIDTH ? (int)(EVENT_WIDTH - length) : 0, "");
    print_text_place(out, &hit->place);
    if (hit->detail[0])
        fputs(": ", out);
    text_put_printable(out, hit->detail);
    if (has_duration(hit))
        fprintf(out, ", %.3f ms", (double)hit->record->number / (double)MILLISECOND);
    putc('\n', out);
    for (unsigned i = 0; i < hit->caller_count; i++) {
        fprintf(out, "%*s  from ", PLACE_COLUMN, "");
        print_text_place(out, &hit->callers[i]);
        fputs(i + 1 == hit->caller_count && hit->more_callers ? " ...\n" : "\n", out);
    }
}

static void print_json_place(FILE *out, const struct hit_place *place)
{
    fputs("\"file\": ", out);
    text_put_json(out, place->file);
    fputs(", \"function\": ", out);
    text_put_json(out, place->function);
    fprintf(out, ", \"line\": %" PRId32, place->line);
}

static void print_json_stack(FILE *out, const struct hit *hit)
{
    fputs(", \"stack\": [", out);
    for (unsigned i = 0; i < hit->caller_count; i++) {
        fputs(i ? ", {" : "{", out);
        print_json_place(out, &hit->callers[i]);
        putc('}', out);
    }
    fputs(hit->more_callers ? "], \"stack_cut\": true" : "]", out);
}

void lines_print_json(FILE *out, const struct line *line)
{
    const struct hit *hit = line->hit;

    fprintf(out, "{\"time\": %llu.%06u, \"pid\": %" PRIu32 ", \"tid\": %" PRIu32 ", \"event\": ",
            line->time_ns / SECOND, microseconds(line), hit->record->pid, hit->record->tid);
    text_put_json(out, line->event);
    fputs(", ", out);
    print_json_place(out, &hit->place);
    fputs(", \"detail\": ", out);
    text_put_json(out, hit->detail);
    if (has_duration(hit))
        fprintf(out, ", \"duration_ns\": %llu", hit->record->number);
    if (line->with_stack)
        print_json_stack(out, hit);
    if (line->dropped)
        fprintf(out, ", \"dropped\": %" PRIu64, line->dropped);
    fputs("}\n", out);
}
