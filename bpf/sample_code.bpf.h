/* Numbers code objects, and sends each one's names and line table when it is first seen. */
#ifndef SAMPLE_CODE_BPF_H
#define SAMPLE_CODE_BPF_H

#include "sample_process.bpf.h"

#define STRING_KIND 0x7
#define STRING_IS_COMPACT 0x8
#define STRING_IS_ASCII 0x10
#define RECENT_CODES 1024

/* An address is soon reused, but an interpreter gives each code object a version of its own. The
 * rest tells objects apart where that counter starts anew, and notices a change of file name. */
struct code_key {
    struct sample_program program;
    __u64 interpreter; /* its ID */
    __u64 address;
    __u64 file;
    __u64 name;
    __u64 lines;
    __u32 version; /* 0 once the interpreter has run out of them */
    __s32 first_line;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, SAMPLE_CODES / 2);
    __type(key, struct code_key);
    __type(value, __u64);
} codes SEC(".maps");

/* In front of `codes`, whose lookup would be the larger part of a frame's cost. */
struct recent_code {
    struct code_key key;
    __u64 number;
};

SCRATCH(recent_codes, struct recent_code, RECENT_CODES);

struct sending {
    __u64 address;
    struct sample_piece piece;
};

SCRATCH(sendings, struct sending, 1);

__u64 last_code;

static long send_piece(__u32 index, struct sending **context)
{
    struct sending *sending = *context;
    struct sample_piece *piece = &sending->piece;
    __u64 size = piece->total - piece->offset;

    barrier_var(size);
    if (size > SAMPLE_PIECE_BYTES)
        size = SAMPLE_PIECE_BYTES;
    if (!peek(piece->bytes, size, sending->address + piece->offset)) {
        ask_for(sending->address, piece->total);
        return 1;
    }
    if (!send(piece, offsetof(struct sample_piece, bytes) + size, false))
        return 1;
    piece->offset += size;
    if (piece->offset < piece->total)
        return 0;
    piece->part++;
    return 1;
}

/* Sends the next part. Returns whether all of it went. */
__noinline int send_part(struct sending *sending, __u64 address, __u64 size, __u32 width)
{
    __u32 part;

    if (!sending || size > SAMPLE_TABLE_BYTES)
        return false;
    part = sending->piece.part;
    sending->address = address;
    sending->piece.width = width;
    sending->piece.offset = 0;
    sending->piece.total = size;
    bpf_loop(SAMPLE_TABLE_BYTES / SAMPLE_PIECE_BYTES, send_piece, &sending, 0);
    return sending->piece.part != part;
}

/* The constants of a frozen module can be in pages of the file that nothing has touched. */
static __always_inline bool is_instance(const struct process *process, __u64 object, __u32 flag)
{
    __u64 type, flags;

    if (!PEEK(type, object + process->offsets[OBJECT_TYPE])) {
        ask_for(object, PAGE_BYTES);
        return false;
    }
    return PEEK(flags, type + process->offsets[TYPE_FLAGS]) && flags & flag;
}

static __always_inline bool send_string(struct sending *sending, const struct process *process,
                                        __u64 string)
{
    __u64 length, data;
    __u32 state, width;

    if (!is_instance(process, string, TYPE_IS_STRING) ||
        !PEEK(length, string + process->offsets[STRING_LENGTH]) ||
        !PEEK(state, string + process->offsets[STRING_STATE]))
        return false;
    /* What comes first says whether it is interned. */
    state >>= process->is_free_threaded && minor_of(process) >= 14 ? 8 : 2;
    width = state & STRING_KIND;
    if (width != 1 && width != 2 && width != 4)
        return false;
    data = string + process->offsets[STRING_DATA];
    if (!(state & STRING_IS_COMPACT)) {
        if (!PEEK(data, data + STRING_COMPACT_EXTRA))
            return false;
    } else if (!(state & STRING_IS_ASCII)) {
        data += STRING_COMPACT_EXTRA;
    }
    return send_part(sending, data,
                     (length < SAMPLE_NAME_LENGTH ? length : SAMPLE_NAME_LENGTH) * width, width);
}

/* Returns the code object's new number, or 0 if it cannot be sent. A line table that is too large
 * goes as an empty one, which leaves the function. */
__noinline __u64 send_code(const struct process *process, const struct code_key *key, __u64 units)
{
    struct sending *sending = scratch(&sendings, 0);
    __u64 size;

    if (!process || !key || !sending)
        return 0;
    sending->piece.kind = SAMPLE_PIECE;
    sending->piece.part = PART_FILE;
    sending->piece.code = __sync_fetch_and_add(&last_code, 1) + 1;
    sending->piece.first_line = key->first_line;
    if (!send_string(sending, process, key->file) || !send_string(sending, process, key->name) ||
        !is_instance(process, key->lines, TYPE_IS_BYTES) ||
        !PEEK(size, key->lines + process->offsets[BYTES_SIZE]) ||
        !send_part(sending, key->lines + process->offsets[BYTES_DATA],
                   size > SAMPLE_TABLE_BYTES ? 0 : size, 1))
        return 0;
    if (minor_of(process) == 12)
        send_part(sending, key->address + process->offsets[CODE_UNITS], units * 2, 2);
    return sending->piece.code;
}

/* One that the collector will soon forget must be sent again. */
static __always_inline bool is_kept(__u64 number)
{
    return number && last_code - number < SAMPLE_CODES / 2;
}

static __always_inline bool is_same_code(const struct code_key *a, const struct code_key *b)
{
    __u64 differences = 0;

#pragma unroll
    for (int i = 0; i < sizeof(*a) / sizeof(__u64); i++)
        differences |= ((const __u64 *)a)[i] ^ ((const __u64 *)b)[i];
    return !differences;
}

/* The number under which the collector knows the code object, or 0 if it cannot be sent. */
static __always_inline __u64 number_code(const struct process *process, const struct code_key *key,
                                         __u64 units)
{
    struct recent_code *recent = scratch(&recent_codes, key->version % RECENT_CODES);
    const __u64 *known;

    if (!recent || !key->version)
        return send_code(process, key, units);
    if (is_same_code(&recent->key, key) && is_kept(recent->number))
        return recent->number;
    recent->key = *key;
    known = bpf_map_lookup_elem(&codes, &recent->key);
    recent->number = known ? *known : 0;
    /* An entry can be given to another key while we read it. */
    if (!is_kept(recent->number) || bpf_map_lookup_elem(&codes, &recent->key) != known) {
        recent->number = send_code(process, key, units);
        bpf_map_update_elem(&codes, &recent->key, &recent->number, BPF_ANY);
    }
    return recent->number;
}

#endif
