/* Call stacks: from a running frame to its call in the block's tree.
 *
 * A frame's callers cannot change between its start, or its resumption, and its next return or
 * yield. So its call is worked out at its first hit, from its caller's, and noted under the frame's
 * address. All that the host must do is announce each frame that starts or resumes, which drops
 * whatever was noted for that address. A frame that ends needs nothing, and one without a note, as
 * after an attach, is found by walking out to one that has a note.
 *
 * These functions take the lock themselves, unless they say otherwise. */
#ifndef RUNTIME_STACKS_H
#define RUNTIME_STACKS_H

#include "runtime/rows.h"

#define VMT_NOTES 4096
#define VMT_SMALLEST_FRAME 64 /* bytes */

struct vmt_note {
    const void *frame;
    uint32_t call;
    /* For a host that counts bytecodes, and 0 until it does. */
    uint32_t version;
    const uint16_t *lines;
    __u64 *counts;
    /* Of the key that led here, if one did. They outlast an announcement. */
    const void *where;
    uint32_t caller_version, callee_version, callers_call;
} __attribute__((aligned(64)));

struct vmt_stacks {
    struct vmt_note notes[VMT_NOTES];
    const void *throw_target; /* for the agent: see its stacks.c */
    struct vmt_step {         /* one frame of a walk */
        const void *frame;
        uint32_t function;
        int32_t line;
    } steps[2 * VMT_DEPTH_LIMIT];
};

/* Where the frame's note is, if it has one. The writer must have `stacks`. */
static inline struct vmt_note *vmt_stacks_note(const struct vmt_writer *writer, const void *frame)
{
    return &writer->stacks->notes[(uintptr_t)frame / VMT_SMALLEST_FRAME % VMT_NOTES];
}

static inline void vmt_stacks_announce(const struct vmt_writer *writer, const void *frame)
{
    if (writer->stacks)
        vmt_stacks_note(writer, frame)->frame = NULL;
}

/* The call of an announced frame, or 0 if it has no note. */
static inline uint32_t vmt_stacks_noted(const struct vmt_writer *writer, const void *frame)
{
    const struct vmt_note *note = vmt_stacks_note(writer, frame);

    return note->frame == frame ? note->call : 0;
}

static inline void vmt_stacks_take_note(const struct vmt_writer *writer, const void *frame,
                                        uint32_t call)
{
    struct vmt_note *note = vmt_stacks_note(writer, frame);

    note->frame = frame;
    note->call = call;
    note->version = 0;
    note->where = NULL;
}

/* Likewise, for a call that was found by a key from vmt_stacks_key(). */
static inline void vmt_stacks_take_keyed_note(const struct vmt_writer *writer, const void *frame,
                                              uint32_t call, const struct vmt_row_key *key)
{
    struct vmt_note *note = vmt_stacks_note(writer, frame);

    vmt_stacks_take_note(writer, frame, call);
    note->where = key->where;
    note->caller_version = key->version;
    note->callee_version = key->detail;
    note->callers_call = key->context;
}

/* Gives an announced frame the note that was there before, if the same key of a call led to that.
 * So it is for a generator that resumes where it did last time, and for a call in a loop. */
static inline bool vmt_stacks_renew(struct vmt_note *note, const void *frame,
                                    const struct vmt_row_key *key)
{
    if (note->where != key->where || note->callers_call != key->context ||
        note->caller_version != key->version || note->callee_version != key->detail)
        return false;
    note->frame = frame;
    return true;
}

/* The cache's key for the call of some code by a frame whose own call is known. */
static inline struct vmt_row_key vmt_stacks_key(struct vmt_frame caller, uint32_t its_call,
                                                uint32_t callee_version)
{
    return (struct vmt_row_key){
        .where = caller.where,
        .version = caller.version,
        .slot = VMT_CACHED_CALL,
        .detail = callee_version,
        .context = its_call,
    };
}

/* The hit's call, or VMT_NO_ROOM, for when neither a note nor the cache has it. Afterwards they do.
 * `thread` is from vmt_rows_thread(), or 0 if threads are not wanted. A stack of `reach` frames or
 * more keeps only its innermost. */
uint32_t vmt_stacks_find_within(struct vmt_writer *writer, const struct vmt_hit *hit,
                                uint32_t thread, size_t reach);

static inline uint32_t vmt_stacks_find(struct vmt_writer *writer, const struct vmt_hit *hit,
                                       uint32_t thread)
{
    return vmt_stacks_find_within(writer, hit, thread, SIZE_MAX);
}

/* Drops every note. It needs the lock. */
void vmt_stacks_forget(struct vmt_writer *writer);

#endif
