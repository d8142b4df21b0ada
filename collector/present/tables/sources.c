#include "present/tables/sources.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "process/source_roots.h"

#define LINES_LIMIT 30000 /* then no further file is begun */
#define FILES_OPEN 3
#define CONTEXT 2          /* lines on each side of a count */
#define WHOLE_FUNCTION 100 /* lines from its start, if it is the user's */
#define NOTABLE 0.001      /* the weight from which a library's line has a context */
#define LINE_WIDTH 200
#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A frame, and the lines to show for it beside its function's first. */
struct place {
    const struct stack_frame *frame;
    int64_t from, to;
    double weight;
};

struct file {
    const struct place *places;
    size_t count;
    double weight;
};

/* Measures have different units, so a frame weighs its shares of them, the first measures most.
 * The files of findings come before all others, and then the user's. */
static struct place *weigh_places(const struct flame *flame)
{
    const struct flame_side *side = &flame->sides[0];
    struct place *places = memory_alloc(stacks_frame_count(&flame->nodes), sizeof(*places));
    double *below = memory_alloc(stacks_count(&flame->nodes) + 1, sizeof(*below));

    for (size_t i = 0; i < side->amount_count; i++) {
        const struct flame_amount *amount = &side->amounts[i];
        double rank = amount->measure == FLAME_DELAYS ? 1 : amount->measure + 1;

        below[amount->node] += amount->value / fmax(side->totals[amount->measure], 1) / rank / rank;
    }
    for (size_t i = stacks_count(&flame->nodes); i--;) {
        const struct stack *node = stacks_at(&flame->nodes, i);
        struct place *place = &places[node->frame->number];

        below[flame_number(node->caller)] += below[flame_number(node)];
        place->weight = fmin(place->weight + below[flame_number(node)], 1);
    }
    for (size_t i = 0; i < stacks_frame_count(&flame->nodes); i++)
        places[i].weight += flame->ownership.owners[i] == OWNER_USER;
    for (size_t i = 0; i < flame->finding_count; i++) {
        if (flame->findings[i].frame)
            places[flame->findings[i].frame->number].weight += 2;
    }
    free(below);
    return places;
}

static void choose_lines(struct place *place, const struct stack_frame *frame, enum owner owner)
{
    int64_t line = frame->line ?: frame->first_line;
    int64_t context = place->weight >= NOTABLE ? CONTEXT : 0;

    place->frame = frame;
    place->from = line - context;
    place->to = line + context;
    if (owner == OWNER_USER && frame->first_line && line - frame->first_line <= WHOLE_FUNCTION &&
        strcmp(frame->function, "<module>") != 0)
        place->from = MIN(place->from, frame->first_line);
}

static int compare_places(const void *left, const void *right)
{
    const struct stack_frame *a = ((const struct place *)left)->frame;
    const struct stack_frame *b = ((const struct place *)right)->frame;

    return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line) ?: COMPARE(a->number, b->number);
}

static int compare_files(const void *left, const void *right)
{
    const struct file *a = left, *b = right;

    return COMPARE(b->weight, a->weight) ?: COMPARE(a->places, b->places);
}

/* Tabs stop where Python's tokenizer has them. */
static void add_code(struct document *document, const char *text)
{
    char code[LINE_WIDTH + 2 * TAB_WIDTH];
    size_t size = 0;

    for (size_t column = 0; size <= LINE_WIDTH && !strchr("\r\n", *text); text++) {
        size_t width = *text == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;

        memset(code + size, *text == '\t' ? ' ' : *text, width);
        size += width;
        column += (*text & 0xc0) == 0x80 ? 0 : width;
    }
    code[size] = '\0';
    text_shorten(code, LINE_WIDTH);
    document_text(document, code);
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\r\n");
    return text + (text_starts_with(text, "\r\n") ? 2 : *text != '\0');
}

/* For each line, the function that it is shown for, or NULL. A function's own lines come last,
 * over another's context. Returns NULL if the file ends before a line that ran. */
static const char **mark_lines(const struct file *file, int32_t line_count)
{
    const struct place *end = file->places + file->count;
    const char **functions;

    if (end[-1].frame->line > line_count)
        return NULL;
    functions = memory_alloc((size_t)line_count + 1, sizeof(*functions));
    for (const struct place *place = file->places; place < end; place++) {
        for (int64_t line = MAX(place->from, 1); line <= MIN(place->to, line_count); line++)
            functions[line] = place->frame->function;
    }
    for (const struct place *place = file->places; place < end; place++) {
        functions[MAX(place->frame->line, 0)] = place->frame->function;
        if (place->frame->first_line > 0 && place->frame->first_line <= line_count)
            functions[place->frame->first_line] = place->frame->function;
    }
    return functions;
}

/* Returns how many lines it has listed. */
static size_t list_file(struct document *document, const struct file *file, const char *text)
{
    int32_t line_count = 0;
    size_t listed = 0;

    text += text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (const char *at = text; *at; at = next_line(at))
        line_count++;

    const char **functions = mark_lines(file, line_count);
    if (!functions)
        return 0;
    document_table(document, "%s", file->places->frame->file);
    document_last_table(document)->line_count = line_count;
    document_column(document, COLUMN_LINE, "line");
    document_column(document, COLUMN_CODE, "source");
    document_column(document, COLUMN_HIDDEN, "function");
    for (int32_t line = 1; line <= line_count; line++, text = next_line(text)) {
        if (!functions[line])
            continue;
        document_entry(document, line, "%d", line);
        add_code(document, text);
        document_text(document, functions[line]);
        listed++;
    }
    free(functions);
    return listed;
}

static void list_files(struct document *document, const struct result *result,
                       const struct file *files, size_t count)
{
    size_t lines = 0, shown = 0;

    document->chapter = CHAPTER_SOURCE;
    for (const struct file *file = files; file < files + count && lines < LINES_LIMIT; file++) {
        const struct stack_frame *last = file->places[file->count - 1].frame;
        struct source_file source;
        enum source_verdict verdict =
            last->kind == FRAME_NATIVE || !(last->line || last->first_line)
                ? SOURCE_ABSENT
                : source_roots_read(result, last->file, &source);
        size_t listed = 0;

        if (verdict == SOURCE_RAN) {
            listed = list_file(document, file, source.text);
            free(source.text);
        }
        if (listed)
            document_last_table(document)->folded = ++shown > FILES_OPEN;
        else if (verdict != SOURCE_ABSENT)
            strings_append(&document->changed_files, last->file);
        lines += listed;
    }
}

void sources_add(struct document *document, const struct result *result)
{
    const struct flame *flame = &document->flame;
    size_t count = stacks_frame_count(&flame->nodes), file_count = 0;
    struct place *places = weigh_places(flame);
    struct file *files = memory_alloc(count, sizeof(*files));

    for (size_t i = 0; i < count; i++)
        choose_lines(&places[i], stacks_frame_at(&flame->nodes, i), flame->ownership.owners[i]);
    qsort(places, count, sizeof(*places), compare_places);
    for (size_t i = 0; i < count; i++) {
        if (!i || strcmp(places[i].frame->file, places[i - 1].frame->file) != 0)
            files[file_count++].places = &places[i];
        files[file_count - 1].count++;
        files[file_count - 1].weight = fmax(files[file_count - 1].weight, places[i].weight);
    }
    qsort(files, file_count, sizeof(*files), compare_files);
    list_files(document, result, files, file_count);
    free(files);
    free(places);
}
