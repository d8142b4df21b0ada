/* What a result has counted, and when. Two results hold the same events if they have windows of one
 * source that overlap. */
#ifndef VMTALLY_WINDOW_H
#define VMTALLY_WINDOW_H

#include <inttypes.h>

struct vmt_window {
    uint64_t source;  /* a block's nonce, or a hash of what a collector was told to watch */
    uint64_t from_ns; /* by CLOCK_MONOTONIC */
    uint64_t to_ns;
};

/* As it stands in JSON: a string, since many readers would round such numbers. */
#define VMT_WINDOW_TEXT "%" PRIx64 ":%" PRIu64 "-%" PRIu64

#endif
