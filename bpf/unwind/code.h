/* Tells code objects apart, and sends the names and the line table of one. */
#ifndef UNWIND_CODE_H
#define UNWIND_CODE_H

#include "event_records.h"
#include "unwind/python.h"

#define STRING_KIND 0x7
#define STRING_IS_COMPACT 0x8
#define STRING_IS_ASCII 0x10
#define DIGEST_WORDS 32

/* An address is soon reused, but an interpreter gives each code object a version of its own. The
 * rest tells objects apart where that counter starts anew, and notices a change of file name.
 * Before 3.12, digest_code() stands in for the version. */
struct code_key {
    struct program_id program;
    __u64 interpreter; /* its ID */
    __u64 address;
    __u64 file;
    __u64 name;
    __u64 lines;
    __u32 version; /* 0 once the interpreter has run out of them */
    __s32 first_line;
};

struct code_object {
    struct code_key key;
    __u64 units; /* how many it has */

    __u64 head[DIGEST_WORDS]; /* of the object that is being digested */

    /* While it is being sent. */
    __u64 part_address;
    struct code_record piece;
};

/* Adds to `sum` the length and the first 200 bytes or so of a string, or of bytes. */
__noinline __u64 digest(struct code_object *code, const struct cpython *python, __u64 object,
                        __u64 sum)
{
    __u64 size, rest = PAGE_BYTES - object % PAGE_BYTES;
    __u32 state;

    if (!code || !python)
        return 0;
    barrier_var(rest);
    if (!PEEK(code->head, object) && rest < sizeof(code->head))
        peek(code->head, rest, object);
    size = code->head[python->offsets[BYTES_SIZE] / 8 % DIGEST_WORDS];
    state = code->head[python->offsets[STRING_STATE] / 8 % DIGEST_WORDS] >> 2;
    if (object == code->key.lines)
        size += python->offsets[BYTES_DATA];
    else if (!(state & STRING_IS_COMPACT))
        size = python->offsets[STRING_WIDE_DATA] + 8;
    else
        size = size * (state & STRING_KIND) + (state & STRING_IS_ASCII
                                                   ? python->offsets[STRING_DATA]
                                                   : python->offsets[STRING_WIDE_DATA]);
    /* The first word is the count of references. */
    for (__u64 i = 1; i < DIGEST_WORDS && i * 8 < size; i++)
        sum = ((sum ^ sum >> 32) + code->head[i]) * 0x9E3779B97F4A7C15;
    return sum;
}

/* A code object that takes the place of a freed one often finds all of that one's addresses. */
static __always_inline __u32 digest_code(struct code_object *code, const struct cpython *python)
{
    __u64 sum = digest(code, python, code->key.file, code->key.address);

    sum = digest(code, python, code->key.name, sum);
    return digest(code, python, code->key.lines, sum) >> 32 ?: 1;
}

static long send_next_piece(__u32 index, struct code_object **context)
{
    struct code_object *code = *context;
    struct code_record *piece = &code->piece;
    __u64 size = piece->total - piece->offset;

    barrier_var(size);
    if (size > CODE_PIECE_BYTES)
        size = CODE_PIECE_BYTES;
    if (!peek(piece->bytes, size, code->part_address + piece->offset)) {
        ask_for(code->part_address, piece->total);
        return 1;
    }
    if (!send_piece(piece, size))
        return 1;
    piece->offset += size;
    if (piece->offset < piece->total)
        return 0;
    piece->part++;
    return 1;
}

/* Sends the next part. Returns whether all of it went. */
__noinline int send_part(struct code_object *code, __u64 address, __u64 size, __u32 width)
{
    __u32 part;

    if (!code || size > CODE_TABLE_BYTES)
        return false;
    part = code->piece.part;
    code->part_address = address;
    code->piece.width = width;
    code->piece.offset = 0;
    code->piece.total = size;
    bpf_loop(CODE_TABLE_BYTES / CODE_PIECE_BYTES, send_next_piece, &code, 0);
    return code->piece.part != part;
}

/* The constants of a frozen module can be in pages of the file that nothing has touched. */
static __always_inline bool is_instance(const struct cpython *python, __u64 object, __u32 flag)
{
    __u64 type, flags;

    if (!PEEK(type, object + python->offsets[OBJECT_TYPE])) {
        ask_for(object, PAGE_BYTES);
        return false;
    }
    return PEEK(flags, type + python->offsets[TYPE_FLAGS]) && flags & flag;
}

static __always_inline bool send_string(struct code_object *code, const struct cpython *python,
                                        __u64 string)
{
    __u64 length, data;
    __u32 state, width;

    if (!is_instance(python, string, TYPE_IS_STRING) ||
        !PEEK(length, string + python->offsets[STRING_LENGTH]) ||
        !PEEK(state, string + python->offsets[STRING_STATE]))
        return false;
    /* What comes first says whether it is interned. */
    state >>= python->is_free_threaded && minor_of(python) >= 14 ? 8 : 2;
    width = state & STRING_KIND;
    if (width != 1 && width != 2 && width != 4)
        return false;
    data = string + python->offsets[STRING_WIDE_DATA];
    if (!(state & STRING_IS_COMPACT)) {
        if (!PEEK(data, data))
            return false;
    } else if (state & STRING_IS_ASCII) {
        data = string + python->offsets[STRING_DATA];
    }
    return send_part(code, data, (length < CODE_NAME_LENGTH ? length : CODE_NAME_LENGTH) * width,
                     width);
}

/* Returns whether it could. A line table that is too large goes as one that has no line, which
 * leaves the function: an empty one, or half a pair in 3.9. */
__noinline int send_code(struct code_object *code, const struct cpython *python, __u64 number)
{
    const struct code_key *key;
    __u64 size;

    if (!code || !python)
        return false;
    key = &code->key;
    code->piece.kind = RECORD_CODE;
    code->piece.part = PART_FILE;
    code->piece.code = number;
    code->piece.first_line = key->first_line;
    code->piece.minor = minor_of(python);
    if (!send_string(code, python, key->file) || !send_string(code, python, key->name) ||
        !is_instance(python, key->lines, TYPE_IS_BYTES) ||
        !PEEK(size, key->lines + python->offsets[BYTES_SIZE]) ||
        !send_part(code, key->lines + python->offsets[BYTES_DATA],
                   size > CODE_TABLE_BYTES ? minor_of(python) == 9 : size, 1))
        return false;
    if (can_point_into_caches(python))
        send_part(code, key->address + python->offsets[CODE_UNITS], code->units * 2, 2);
    return true;
}

static __always_inline bool is_same_code(const struct code_key *a, const struct code_key *b)
{
    __u64 differences = 0;

#pragma unroll
    for (unsigned i = 0; i < sizeof(*a) / sizeof(__u64); i++)
        differences |= ((const __u64 *)a)[i] ^ ((const __u64 *)b)[i];
    return !differences;
}

#endif
