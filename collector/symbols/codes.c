#include "symbols/codes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <vmtally/utf8.h>
#include <vmtally/versions.h>

#include "base/memory.h"
#include "symbols/lines.h"

#define CODES_BYTES (256U << 20)
#define RECENT_FRAMES 16384
#define LAST_CHARACTER 0x10FFFF

struct part {
    uint8_t *bytes; /* once a name is whole, it is UTF-8 with a NUL */
    uint32_t size;
};

struct code {
    uint64_t number;
    int32_t first_line;
    unsigned minor;
    unsigned whole;  /* how many parts are */
    uint32_t filled; /* bytes of the next */
    struct part parts[CODE_PARTS];
};

/* Finding a frame's line, and its names in a table of stacks, would be most of an event's cost. */
struct recent_frame {
    struct frame_record at;
    uint64_t table; /* the serial number of the one that has `kept` */
    const struct stack_frame *kept;
};

struct codes {
    struct recent_frame *recent;
    size_t bytes;
    struct code *slots[CODES_KEPT];
};

struct codes *codes_new(void)
{
    struct codes *codes = memory_alloc(1, sizeof(*codes));

    codes->recent = memory_alloc(RECENT_FRAMES, sizeof(*codes->recent));
    return codes;
}

static void clear_slot(struct codes *codes, struct code **slot)
{
    for (size_t i = 0; *slot && i < CODE_PARTS; i++) {
        codes->bytes -= (*slot)->parts[i].size;
        free((*slot)->parts[i].bytes);
    }
    free(*slot);
    *slot = NULL;
}

void codes_free(struct codes *codes)
{
    if (!codes)
        return;
    for (size_t i = 0; i < CODES_KEPT; i++)
        clear_slot(codes, &codes->slots[i]);
    free(codes->recent);
    free(codes);
}

/* A lone surrogate is encoded as any other character, and the result then spells it out. */
static bool encode(struct part *name, uint32_t width)
{
    char text[CODE_NAME_LENGTH * 4 + 1], *end = text;

    for (uint32_t at = 0; at + width <= name->size; at += width) {
        uint32_t character = 0;

        memcpy(&character, name->bytes + at, width);
        if (character > LAST_CHARACTER || at / width == CODE_NAME_LENGTH)
            return false;
        end = character ? end + vmt_utf8_encode(character, end) : mempcpy(end, "\\x00", 4);
    }
    *end = '\0';
    free(name->bytes);
    name->bytes = (uint8_t *)memory_strdup(text);
    return true;
}

static bool fill(struct codes *codes, struct code *code, const struct code_record *piece,
                 size_t size)
{
    struct part *part = &code->parts[piece->part];

    if (!piece->offset) {
        if (codes->bytes + piece->total > CODES_BYTES)
            return false;
        part->bytes = memory_alloc(piece->total, 1);
        part->size = piece->total;
        codes->bytes += part->size;
    }
    memcpy(part->bytes + code->filled, piece->bytes, size);
    code->filled += (uint32_t)size;
    if (code->filled < part->size)
        return true;
    code->whole++;
    code->filled = 0;
    return piece->part > PART_NAME || encode(part, piece->width);
}

void codes_add(struct codes *codes, const struct code_record *piece, size_t size)
{
    struct code **slot = &codes->slots[piece->code % CODES_KEPT];

    if (piece->part == PART_FILE && !piece->offset) {
        clear_slot(codes, slot);
        *slot = memory_alloc(1, sizeof(**slot));
        **slot = (struct code){
            .number = piece->code, .first_line = piece->first_line, .minor = piece->minor};
    }
    if (*slot && (*slot)->number == piece->code && !fill(codes, *slot, piece, size))
        clear_slot(codes, slot);
}

static const struct code *find(const struct codes *codes, uint64_t number, enum code_part part)
{
    const struct code *code = codes->slots[number % CODES_KEPT];

    return code && code->number == number && code->whole > part ? code : NULL;
}

bool codes_locate(const struct codes *codes, const struct frame_record *at,
                  struct stack_frame *frame)
{
    const struct code *code = find(codes, at->code, PART_LINES);
    struct line_table table;

    if (!code)
        return false;
    table = (struct line_table){code->parts[PART_LINES].bytes, code->parts[PART_LINES].size,
                                code->first_line, code->minor};
    *frame = (struct stack_frame){
        .file = (const char *)code->parts[PART_FILE].bytes,
        .function = (const char *)code->parts[PART_NAME].bytes,
        .first_line = code->first_line,
        .line = lines_find(&table, at->unit),
        .kind = at->kind,
    };
    /* A handler's first instruction has no line, but its `except` has. */
    if (!frame->line)
        frame->line = lines_find(&table, at->unit + 1);
    return true;
}

bool codes_locate_innermost(const struct codes *codes, const struct event_record *event,
                            struct stack_frame *frame)
{
    if (!codes_locate(codes, event->frames, frame))
        return false;
    if (event->flags & EVENT_IS_COMPILED)
        frame->line = 0;
    return true;
}

const char *codes_file(const struct codes *codes, uint64_t number)
{
    const struct code *code = find(codes, number, PART_FILE);

    return code ? (const char *)code->parts[PART_FILE].bytes : NULL;
}

static int push_caller(const struct codes *codes, const struct frame_record *at,
                       struct stacks *stacks, const struct stack **stack)
{
    struct recent_frame *recent =
        &codes->recent[(at->code * 61 + at->unit + stacks->serial * 4099) % RECENT_FRAMES];
    struct stack_frame frame;
    int err;

    if (recent->kept && recent->table == stacks->serial && recent->at.code == at->code &&
        recent->at.unit == at->unit && recent->at.kind == at->kind)
        return stacks_push(stacks, *stack, recent->kept, stack);
    err = codes_locate(codes, at, &frame) ? stacks_push(stacks, *stack, &frame, stack) : -ENOENT;
    if (!err)
        *recent = (struct recent_frame){*at, stacks->serial, (*stack)->frame};
    return err;
}

int codes_add_frame(const struct codes *codes, const struct event_record *event, uint32_t index,
                    struct stacks *stacks, const struct stack **stack)
{
    static const struct stack_frame cut = {.function = "[more frames]"};
    bool is_cut = index + 1 == event->depth && event->flags & EVENT_IS_CUT;
    int err = is_cut ? stacks_push(stacks, *stack, &cut, stack) : 0;
    struct stack_frame frame;

    if (err || index)
        return err ?: push_caller(codes, &event->frames[index], stacks, stack);
    return codes_locate_innermost(codes, event, &frame) ? stacks_push(stacks, *stack, &frame, stack)
                                                        : -ENOENT;
}

int codes_add_stack(const struct codes *codes, const struct event_record *event,
                    struct stacks *stacks, const struct stack **stack)
{
    int err = 0;

    for (uint32_t i = event->depth; !err && i--;)
        err = codes_add_frame(codes, event, i, stacks, stack);
    if (err)
        *stack = NULL;
    return err;
}

int codes_units_back(const struct codes *codes, const struct frame_record *at)
{
    const struct code *code = find(codes, at->code, PART_UNITS);
    const struct vmt_version *version = code ? vmt_version_find(code->minor) : NULL;

    if (!version || at->unit >= code->parts[PART_UNITS].size / 2)
        return -1;
    for (size_t unit = 0, units;; unit += units) {
        units = version->opcode_units[code->parts[PART_UNITS].bytes[2 * unit]];
        if (unit == at->unit || at->unit < unit + units)
            return (int)(at->unit - unit);
        if (!units)
            return -1;
    }
}
