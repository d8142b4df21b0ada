/* The generators that exceptions have lately ended in one thread. A frame that has ended knows its
 * caller, but in later releases of CPython a generator's does not, so it is noted here. */
#ifndef RUNTIME_ENDED_H
#define RUNTIME_ENDED_H

#include <stdbool.h>
#include <string.h>

#define VMT_ENDED_NOTES 8 /* finalizers can end others while an exception is on its way */

/* These may be gone, and are only compared. */
struct vmt_caller {
    const void *frame;
    const void *mark; /* the host's way to tell it from a later frame at its address */
};

struct vmt_ending {
    const void *generator; /* its frame object; NULL if the note is unused */
    struct vmt_caller caller;
    bool was_thrown_into; /* for a host that cannot tell later */
    bool was_closed;      /* it ended with GeneratorExit */
};

/* Start from zeros. */
struct vmt_ended {
    struct vmt_ending notes[VMT_ENDED_NOTES]; /* the newest first */
};

static inline bool vmt_same_caller(struct vmt_caller a, struct vmt_caller b)
{
    return a.frame == b.frame && a.mark == b.mark;
}

/* Unwinding can close any number of generators, and nobody takes their notes. So a full list gives
 * up the oldest of those first. */
static inline void vmt_ended_add(struct vmt_ended *ended, struct vmt_ending note)
{
    size_t victim = VMT_ENDED_NOTES - 1;

    for (size_t i = 0; i < VMT_ENDED_NOTES; i++) {
        const struct vmt_ending *old = &ended->notes[i];
        bool is_free = !old->generator || old->generator == note.generator;

        if (is_free || old->was_closed)
            victim = i;
        if (is_free)
            break;
    }
    memmove(ended->notes + 1, ended->notes, victim * sizeof(note));
    ended->notes[0] = note;
}

/* Returns whether the generator had a note. */
static inline bool vmt_ended_take(struct vmt_ended *ended, const void *generator,
                                  struct vmt_ending *note)
{
    for (size_t i = 0; i < VMT_ENDED_NOTES; i++) {
        if (ended->notes[i].generator == generator) {
            *note = ended->notes[i];
            ended->notes[i].generator = NULL;
            return true;
        }
    }
    return false;
}

#endif
