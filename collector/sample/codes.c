#include "sample/codes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vmtally/versions.h>

#include "sample/lines.h"

#define CODES_BYTES (256U << 20)
#define LAST_CHARACTER 0x10FFFF

struct part {
    uint8_t *bytes; /* once a name is whole, it is UTF-8 with a NUL */
    uint32_t size;
};

struct code {
    uint64_t number;
    int32_t first_line;
    unsigned whole;  /* how many parts are */
    uint32_t filled; /* bytes of the next */
    struct part parts[SAMPLE_PARTS];
};

struct codes {
    size_t bytes;
    struct code *slots[SAMPLE_CODES];
};

struct codes *codes_new(void)
{
    return calloc(1, sizeof(struct codes));
}

static void clear_slot(struct codes *codes, struct code **slot)
{
    for (size_t i = 0; *slot && i < SAMPLE_PARTS; i++) {
        codes->bytes -= (*slot)->parts[i].size;
        free((*slot)->parts[i].bytes);
    }
    free(*slot);
    *slot = NULL;
}

void codes_free(struct codes *codes)
{
    for (size_t i = 0; codes && i < SAMPLE_CODES; i++)
        clear_slot(codes, &codes->slots[i]);
    free(codes);
}

/* A lone surrogate is encoded as any other character, and the result then spells it out. */
static uint8_t *put_character(uint8_t *out, uint32_t character)
{
    unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

    if (!character)
        return mempcpy(out, "\\x00", 4);
    *out++ = (uint8_t)(more ? 0xFF80U >> more | character >> 6 * more : character);
    while (more--)
        *out++ = 0x80 | (character >> 6 * more & 0x3F);
    return out;
}

static bool encode(struct part *name, uint32_t width)
{
    uint8_t *text = malloc((size_t)name->size / width * 4 + 1), *end = text;

    for (uint32_t at = 0; text && at + width <= name->size; at += width) {
        uint32_t character = 0;

        memcpy(&character, name->bytes + at, width);
        if (character > LAST_CHARACTER) {
            free(text);
            return false;
        }
        end = put_character(end, character);
    }
    if (!text)
        return false;
    *end = '\0';
    free(name->bytes);
    name->bytes = (uint8_t *)strdup((char *)text);
    free(text);
    return name->bytes != NULL;
}

static bool fill(struct codes *codes, struct code *code, const struct sample_piece *piece,
                 size_t size)
{
    struct part *part = &code->parts[piece->part];

    if (!piece->offset) {
        if (codes->bytes + piece->total > CODES_BYTES || !(part->bytes = malloc(piece->total + 1)))
            return false;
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

void codes_add(struct codes *codes, const struct sample_piece *piece, size_t size)
{
    struct code **slot = &codes->slots[piece->code % SAMPLE_CODES];

    if (piece->part == PART_FILE && !piece->offset) {
        clear_slot(codes, slot);
        *slot = malloc(sizeof(**slot));
        if (*slot)
            **slot = (struct code){.number = piece->code, .first_line = piece->first_line};
    }
    if (*slot && (*slot)->number == piece->code && !fill(codes, *slot, piece, size))
        clear_slot(codes, slot);
}

static const struct code *find(const struct codes *codes, uint64_t number, enum sample_part part)
{
    const struct code *code = codes->slots[number % SAMPLE_CODES];

    return code && code->number == number && code->whole > part ? code : NULL;
}

bool codes_locate(const struct codes *codes, const struct sample_frame *at,
                  struct stack_frame *frame)
{
    const struct code *code = find(codes, at->code, PART_LINES);
    struct line_table table;

    if (!code)
        return false;
    table = (struct line_table){code->parts[PART_LINES].bytes, code->parts[PART_LINES].size,
                                code->first_line};
    *frame = (struct stack_frame){
        .file = (const char *)code->parts[PART_FILE].bytes,
        .function = (const char *)code->parts[PART_NAME].bytes,
        .first_line = code->first_line,
        .line = lines_find(&table, at->unit),
    };
    /* A handler's first instruction has no line, but its `except` has. */
    if (!frame->line)
        frame->line = lines_find(&table, at->unit + 1);
    return true;
}

int codes_units_back(const struct codes *codes, const struct sample_frame *at)
{
    const struct code *code = find(codes, at->code, PART_UNITS);

    if (!code || at->unit >= code->parts[PART_UNITS].size / 2)
        return -1;
    for (size_t unit = 0, units;; unit += units) {
        units = vmt_version_3_12.opcode_units[code->parts[PART_UNITS].bytes[2 * unit]];
        if (unit == at->unit || at->unit < unit + units)
            return (int)(at->unit - unit);
        if (!units)
            return -1;
    }
}
