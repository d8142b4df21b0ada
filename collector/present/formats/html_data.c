/* So that it compresses well, a list of records is an array for each field, a number that rises
 * is given as its step, and a cell or a name is an index into `texts` and `values`. */
#include "present/formats/html_data.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

struct data {
    FILE *out;
    struct interner texts; /* that of a number has its NUL, so that it differs from a name */
    double *values;        /* by text */
};

/* Prints a member that is an array. `value` is an expression in `i`. */
#define PUT_ARRAY(out, name, count, format, value)                                                 \
    do {                                                                                           \
        fputs("\"" name "\":[", out);                                                              \
        for (size_t i = 0; i < (count); i++)                                                       \
            fprintf(out, "%s" format, i ? "," : "", value);                                        \
        fputs("],", out);                                                                          \
    } while (0)

static const char *const column_types[] = {
    [COLUMN_TEXT] = "text",       [COLUMN_CODE] = "code",     [COLUMN_PATH] = "path",
    [COLUMN_VERDICT] = "verdict", [COLUMN_HIDDEN] = "unseen", [COLUMN_LINE] = "line",
    [COLUMN_NUMBER] = "number",   [COLUMN_BAR] = "bar",       [COLUMN_RATE] = "rate",
    [COLUMN_HEAT] = "heat",       [COLUMN_PROSE] = "prose",
};

static const char *const chapter_names[CHAPTERS] = {
    [CHAPTER_GATE] = "Gate",
    [CHAPTER_WALL] = "Wall time",
    [CHAPTER_FINDINGS] = "Findings",
    [CHAPTER_REGIONS] = "Latency",
    [CHAPTER_TOTALS] = "Totals",
    [CHAPTER_PLACES] = "Places",
    [CHAPTER_INTERPRETER] = "Interpreter",
    [CHAPTER_BREAKDOWNS] = "Breakdowns",
    [CHAPTER_SOURCE] = "Source",
};

/* Numbers that read alike share the value of the first. */
static uint32_t number_entry(struct data *data, const struct entry *entry)
{
    size_t known = data->texts.count;
    uint32_t number =
        interner_add(&data->texts, entry->text, strlen(entry->text) + !isnan(entry->value));

    if (number == known)
        ARRAY_APPEND(data->values, known, entry->value);
    return number;
}

static uint32_t number_name(struct data *data, const char *name)
{
    struct entry entry = {text_printable_copy(name), NAN};
    uint32_t number = number_entry(data, &entry);

    free(entry.text);
    return number;
}

static void put_text(FILE *out, const char *name, const char *text)
{
    char *printable = text_printable_copy(text);

    fprintf(out, "\"%s\":", name);
    text_put_json(out, printable);
    putc(',', out);
    free(printable);
}

static void print_table(struct data *data, const struct table *table)
{
    size_t width = table->column_count;
    FILE *out = data->out;

    put_text(out, "title", table->title);
    put_text(out, "chapter", chapter_names[table->chapter]);
    PUT_ARRAY(out, "notes", table->notes.count, "%u", number_name(data, table->notes.items[i]));
    fputs("\"columns\":[", out);
    for (size_t column = 0; column < width; column++) {
        fputs(column ? ",{" : "{", out);
        put_text(out, "name", table->columns[column].name);
        PUT_ARRAY(out, "cells", table->entry_count / width, "%u",
                  number_entry(data, &table->entries[i * width + column]));
        fprintf(out, "\"type\":\"%s\"}", column_types[table->columns[column].type]);
    }
    fprintf(out, "],\"folded\":%d,\"continues\":%d,\"lineCount\":%d,\"rowsLeftOut\":%zu",
            table->folded, table->continues, table->line_count, table->rows_left_out);
}

/* Its colour in the graph. */
static const char *look_of(const struct flame *flame, const struct stack_frame *frame)
{
    static const char *const owners[] = {
        [OWNER_PYTHON] = "library", [OWNER_PACKAGE] = "package", [OWNER_USER] = "own"};

    for (enum reason reason = 0; reason < REASONS; reason++) {
        if (frame == flame->reasons[reason])
            return "wait";
    }
    return frame->kind == FRAME_NATIVE ? "native" : owners[flame->ownership.owners[frame->number]];
}

static void print_nodes(struct data *data, const struct flame *flame)
{
    const struct stacks *nodes = &flame->nodes;
    size_t frames = stacks_frame_count(nodes);
    FILE *out = data->out;

    PUT_ARRAY(out, "names", frames, "%u", number_name(data, stacks_frame_at(nodes, i)->function));
    PUT_ARRAY(out, "files", frames, "%u", number_name(data, stacks_frame_at(nodes, i)->file));
    PUT_ARRAY(out, "firstLines", frames, "%d", stacks_frame_at(nodes, i)->first_line);
    PUT_ARRAY(out, "lines", frames, "%d", stacks_frame_at(nodes, i)->line);
    PUT_ARRAY(out, "looks", frames, "\"%s\"", look_of(flame, stacks_frame_at(nodes, i)));
    PUT_ARRAY(out, "areTasks", frames, "%d", stacks_frame_at(nodes, i)->kind == FRAME_TASK);
    PUT_ARRAY(out, "frames", stacks_count(nodes), "%u", stacks_at(nodes, i)->frame->number);
    PUT_ARRAY(out, "stepsToCaller", stacks_count(nodes), "%zu",
              i + 1 - flame_number(stacks_at(nodes, i)->caller));
}

static void print_side(FILE *out, const struct flame *flame, const struct flame_side *side,
                       size_t measure)
{
    size_t first = 0, count = 0;

    for (size_t i = 0; i < side->amount_count; i++) {
        first += side->amounts[i].measure < measure;
        count += side->amounts[i].measure == measure;
    }
    PUT_ARRAY(out, "steps", count, "%u",
              side->amounts[first + i].node - (i ? side->amounts[first + i - 1].node : 0));
    PUT_ARRAY(out, "amounts", count, "%.0f", side->amounts[first + i].value);
    fprintf(out, "\"total\":%.0f,\"divisor\":%.17g", side->totals[measure],
            flame->per ? side->divisor : 1);
}

static void print_measures(FILE *out, const struct flame *flame)
{
    static const struct measure delays = {
        .name = "delays", .unit = UNIT_NANOSECONDS, .estimated = true};
    size_t count = flame->measures.count;

    fputs("\"measures\":[", out);
    for (size_t i = 0; i < count + flame->has_delays; i++) {
        const struct measure *measure = i < count ? &flame->measures.items[i] : &delays;

        fputs(i ? ",{" : "{", out);
        put_text(out, "name", measure->name);
        put_text(out, "unit", kind_unit_name(measure->unit));
        fprintf(out, "\"estimated\":%d,\"sides\":[", measure->estimated);
        for (size_t side = 0; side < flame->side_count; side++) {
            fputs(side ? ",{" : "{", out);
            print_side(out, flame, &flame->sides[side], i < count ? i : FLAME_DELAYS);
            putc('}', out);
        }
        fputs("]}", out);
    }
    fputs("],", out);
}

static void print_findings(FILE *out, const struct flame *flame)
{
    fputs("\"findings\":[", out);
    for (size_t number = 0; number < flame->finding_count; number++) {
        const struct flame_finding *finding = &flame->findings[number];

        fputs(number ? ",{" : "{", out);
        PUT_ARRAY(out, "isEvidence", flame->measures.count, "%d",
                  (int)(finding->evidence >> i & 1));
        fprintf(out, "\"basis\":\"%s\",\"frame\":%d}", finding->basis,
                finding->frame ? (int)finding->frame->number : -1);
    }
    fputs("],", out);
}

static void print_timeline(struct data *data, const struct flame *flame)
{
    const struct timeline *timeline = flame->timeline;
    const struct timeline_span *spans = timeline->spans;
    size_t threads = timeline->thread_count, count = timeline->span_count;
    FILE *out = data->out;

    fputs("\"timeline\":{", out);
    PUT_ARRAY(out, "names", threads, "%u", number_name(data, timeline->threads[i].name));
    PUT_ARRAY(out, "tids", threads, "%u", timeline->threads[i].tid);
    PUT_ARRAY(out, "threads", count, "%u", spans[i].thread);
    PUT_ARRAY(out, "steps", count, "%" PRId64,
              (int64_t)(spans[i].from_us - (i ? spans[i - 1].from_us : 0)));
    PUT_ARRAY(out, "lengths", count, "%" PRIu64, spans[i].to_us - spans[i].from_us);
    PUT_ARRAY(out, "amounts", count, "%" PRIu64, spans[i].ns);
    PUT_ARRAY(out, "states", count, "%u", spans[i].state);
    PUT_ARRAY(out, "nodes", count, "%u", flame->spans[i].node);
    PUT_ARRAY(out, "areIdle", count, "%d", flame->spans[i].is_idle);
    fprintf(out, "\"length\":%" PRIu64 "},", timeline->length_us);
}

static void print_flame(struct data *data, const struct flame *flame)
{
    fputs("\"profile\":{", data->out);
    put_text(data->out, "per", flame->per ?: "");
    put_text(data->out, "firstMeasure", flame->first_measure ?: "");
    print_nodes(data, flame);
    print_measures(data->out, flame);
    print_findings(data->out, flame);
    if (flame->timeline)
        print_timeline(data, flame);
    fprintf(data->out, "\"hasStacks\":%d},", flame->has_stacks);
}

static void print_texts(const struct data *data)
{
    fputs("\"texts\":[", data->out);
    for (size_t i = 0; i < data->texts.count; i++) {
        fputs(i ? "," : "", data->out);
        text_put_json(data->out, data->texts.entries[i].bytes);
    }
    fputs("],\"values\":[", data->out);
    for (size_t i = 0; i < data->texts.count; i++) {
        fputs(i ? "," : "", data->out);
        if (isnan(data->values[i]))
            fputs("null", data->out);
        else
            fprintf(data->out, fabs(data->values[i]) < 1 ? "%.4g" : "%.15g",
                    fmax(fmin(data->values[i], 1e300), -1e300));
    }
    putc(']', data->out);
}

static void print_json(FILE *out, const struct document *document)
{
    struct data data = {.out = out};

    putc('{', out);
    PUT_ARRAY(out, "chapters", CHAPTERS, "\"%s\"", chapter_names[i]);
    PUT_ARRAY(out, "stateWords", STATES, "\"%s\"", state_names(i).word);
    PUT_ARRAY(out, "stateTexts", STATES, "\"%s\"", state_names(i).text);
    PUT_ARRAY(out, "changedFiles", document->changed_files.count, "%u",
              number_name(&data, document->changed_files.items[i]));
    fprintf(out, "\"counting\":%d,\"tables\":[", STATE_COUNTING);
    for (size_t i = 0; i < document->table_count; i++) {
        fputs(i ? ",{" : "{", out);
        print_table(&data, &document->tables[i]);
        putc('}', out);
    }
    fputs("],", out);
    if (!flame_is_empty(&document->flame))
        print_flame(&data, &document->flame);
    print_texts(&data);
    putc('}', out);
    interner_clear(&data.texts);
    free(data.values);
}

static void put_base64(FILE *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;

        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            putc(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=', out);
    }
}

void html_print_data(FILE *out, const struct document *document)
{
    struct buffer json;

    buffer_open(&json);
    print_json(json.stream, document);
    buffer_flush(&json);

    uLongf size = compressBound(json.size);
    Bytef *packed = memory_alloc(size, 1);
    if (compress(packed, &size, (const Bytef *)json.bytes, json.size) != Z_OK)
        memory_exhausted();
    put_base64(out, packed, size);
    free(packed);
    buffer_close(&json);
}
