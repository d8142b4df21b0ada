/* The process's counter block, as laid out in vmtally/block.h.
 *
 * Counts are incremented by their one writer. Everything else here needs vmt_lock(), which is
 * never held while waiting for a GIL.
 *
 * A fork() takes no lock, since it can come from a signal handler that has interrupted us. So a
 * child may find any change half made, and here and in the other files each pointer to memory is
 * published after that memory is ready, and withdrawn before it is unmapped. */
#ifndef RUNTIME_BLOCK_H
#define RUNTIME_BLOCK_H

#include <stddef.h>
#include <stdint.h>

#include <vmtally/block.h>

#define VMT_PUBLISH(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

enum vmt_private_kind {
    VMT_RECORD_WRITER = VMT_RECORD_PRIVATE,
    VMT_RECORD_REGION_SHARES,
    VMT_RECORD_KEPT
};

/* A thread that holds it may take it again. */
void vmt_lock(void);
void vmt_unlock(void);

/* For hooks in allocators, which must then keep out: the calling thread holds it, or is forking. */
bool vmt_lock_is_mine(void);
/* These go around a fork(), whose child may free memory before it has a lock of its own. */
void vmt_lock_avoid(void);
void vmt_lock_allow(void);

/* NULL while nothing is asked for. */
extern struct vmt_block *vmt_block;

static inline void *vmt_at(uint32_t reference)
{
    uintptr_t segment = vmt_block->segments[VMT_SEGMENT_OF(reference)].address;

    return (char *)segment + VMT_OFFSET_OF(reference);
}

/* It cannot fail: the header, the script and the first tally are static. */
void vmt_block_open(const char *python, const char *script, const char *program, uint32_t flags);
void vmt_block_close(void);
void vmt_block_free_part(enum vmt_part part);

/* For a forked child, at any point of any other function here: frees the lock, takes a new nonce
 * and hides the parts that will be freed. The caller zeroes the rest. */
void vmt_block_renew(uint32_t inherited_parts);

/* Records that counts have been lost. It needs no lock, only an interpreter that is `asked`. */
void vmt_block_note_loss(struct vmt_wants wants);
/* Likewise, if it is because the program has changed or refused a hook. */
void vmt_block_note_disturbance(struct vmt_wants wants);
void vmt_block_note_unseen_tasks(void);

/* Room for a record, zeroed, or NULL. No reader sees it before vmt_block_commit(), which returns
 * its reference. Reserve nothing else in between. */
void *vmt_block_reserve(enum vmt_part part, uint32_t kind, size_t size);
uint32_t vmt_block_commit(void);

/* Each returns a record's reference, or 0 if there is no room. */
uint32_t vmt_block_append(enum vmt_part part, uint32_t kind, size_t size);
/* Finds or adds the record that starts with these `key_size` bytes, a multiple of 8. */
uint32_t vmt_block_intern(enum vmt_part part, const struct vmt_record *key, size_t key_size);
uint32_t vmt_block_intern_text(enum vmt_part part, const char *utf8);
/* As vmt_block_intern(), but it adds nothing. */
uint32_t vmt_block_find(enum vmt_part part, const struct vmt_record *key, size_t key_size);

/* Whether the part has begun on the last quarter of its limit. */
bool vmt_block_is_nearly_full(enum vmt_part part);

/* Visits the records of one kind, those that are added meanwhile perhaps not included. */
void vmt_block_visit(enum vmt_part part, uint32_t kind, void (*visit)(void *record, void *context),
                     void *context);

#endif
