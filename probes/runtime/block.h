// The process's counter block, as laid out in vmtally/block.h.
//
// Counts are incremented under their interpreter's GIL. Everything else here
// needs _PyVmtally_Lock(), which is never held while waiting for a GIL.
#ifndef VMTALLY_VM_BLOCK_H
#define VMTALLY_VM_BLOCK_H

#include "pycore_code.h"

extern void _PyVmtally_Lock(void);
extern void _PyVmtally_Unlock(void);

// NULL while nothing is counted.
extern struct vmt_block *_PyVmtally_block;

static inline void *
_PyVmtally_At(uint32_t offset)
{
    return (char *)_PyVmtally_block + offset;
}

// Without memory, the block has room for no record.
extern void _PyVmtally_OpenBlock(const char *script, uint32_t flags);
extern void _PyVmtally_CloseBlock(void);
// Zeroes every count and takes a new nonce. Async-signal-safe.
extern void _PyVmtally_RenewBlock(void);

// Each returns a record's offset, or 0 if there is no room.
extern uint32_t _PyVmtally_AddTable(enum vmt_record_kind kind, uint32_t size);
// Finds or adds a text, function or site record. Sites are compared without
// their count.
extern uint32_t _PyVmtally_Intern(const struct vmt_record *record);
extern uint32_t _PyVmtally_InternText(const char *utf8);

#define VMTALLY_EACH_RECORD(record)                                  \
    for (struct vmt_record *record = (void *)(_PyVmtally_block + 1); \
         (void *)record < _PyVmtally_At(_PyVmtally_block->size);     \
         record = (void *)((char *)record + record->size))

#endif
