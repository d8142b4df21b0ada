// Which tally in the block belongs to which interpreter and region.
// All of this needs the lock and an open block.
#ifndef VMTALLY_VM_TALLIES_H
#define VMTALLY_VM_TALLIES_H

#include "block.h"

// A sum over tallies. It may pass through "negative" values, modulo 2**64.
typedef struct {
    struct vmt_counts counts;
    struct vmt_pair_counts pairs;
} Totals;

// The offset of the tally that `interp` counts in while it is in `region`
// (NULL for none), or 0 if there is no room.
extern uint32_t _PyVmtally_FindTally(PyInterpreterState *interp,
                                     const char *region, bool with_pairs);
// Lets a later interpreter go on counting in those of `interp`.
extern void _PyVmtally_ReleaseTallies(PyInterpreterState *interp);
extern void _PyVmtally_ForgetTallies(void);

// Adds `sign` (1 or -1) times one array of counts to another.
extern void _PyVmtally_AddCounts(void *to, const void *from, size_t size,
                                 int sign);
// Adds `sign` times the process's counts to `totals`.
extern void _PyVmtally_AddTallies(Totals *totals, int sign, bool with_pairs);

// Settles what `interp` has counted in regions since the last call: the counts
// are kept for good, or else become counts outside any region.
extern void _PyVmtally_SettleRegions(PyInterpreterState *interp, bool keep);

#endif
