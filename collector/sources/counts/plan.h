/* From what the user wants counted to what the VM and the kernel must provide. */
#ifndef SOURCES_COUNTS_PLAN_H
#define SOURCES_COUNTS_PLAN_H

#include "layout/decoding.h"

/* What we ask of one binary. Its wants are in that binary's numbers, and are all served. */
struct request {
    struct vmt_wants selected; /* all that the selected counters depend on, in either lane */
    struct vmt_wants asked;    /* of the batched lane */
    bool needs_blocks;         /* some selected counter comes through the batched lane */
    uint32_t probes;           /* of the per-event lane, as bits by enum vmt_probe */
    uint32_t parts;            /* of its blocks, as bits by enum vmt_part */
};

struct request plan_request(const struct decode_options *options, const struct vmt_layout *layout);

/* Of the wants that a binary serves, those that it can count in the way that is planned. */
struct vmt_wants plan_served(const struct decode_options *options, const struct vmt_layout *layout,
                             struct vmt_wants served);

/* Whether a process that has seen these wants has yet to see some of ours. */
static inline bool request_lacks(const struct request *request, struct vmt_wants asked)
{
    return request->needs_blocks && vmt_wants_any(vmt_wants_without(request->asked, asked));
}

/* Bytes for snapshots of these parts, for so many processes of -p alone, or 0 for any target. */
size_t plan_buffer(uint32_t parts, size_t processes);

#endif
