/* What the parts of the decoder share. */
#ifndef LAYOUT_DECODING_H
#define LAYOUT_DECODING_H

#include <string.h>

#include "layout/snapshot.h"
#include "model/result.h"

/* The keys that come from a block's sites. */
#define BY_SITES (BY_FINE | BY_THREAD)

/* What to take from a block. */
struct decode_options {
    const struct vmt_selection *selection;
    unsigned by;
    bool regions;   /* only what was counted inside regions */
    bool per_event; /* not the counters that have a probe of their own */
    bool is_light;  /* see probes/runtime/light.h */
    bool pools_threads;
};

/* What was amiss. */
struct decode_faults {
    bool lost_totals;
    bool lost_rows;
    bool cut_stacks;
    bool pooled_threads;  /* though we did not ask for that */
    bool out_of_memory;   /* the VM was */
    bool disturbed;       /* the program has changed or refused the agent's hooks */
    bool unseen_tasks;    /* the agent has noticed a change of task late */
    bool cleared_earlier; /* sys._stats_clear() took counts that are in the baseline */
    bool overstated;      /* an earlier reading gave more than there has turned out to be */
    bool has_region;      /* one has been entered */
    uint32_t events;      /* a mask of those that were on, for anyone, in our own numbers */
};

struct decoding {
    const struct decode_options *options;
    const struct vmt_layout *layout;
    struct vmt_wants wants; /* all that the counts depend on, in the layout's numbers */
    struct vmt_wants
        unserved;       /* a counter that needs one of these would be wrong, and is left out */
    struct key process; /* the keys that hold for all of a process's counts */
    /* May be NULL. It hears of each row's thread, and can give it another name. */
    void (*name_thread)(void *context, struct key *key);
    void *context;
    struct result *result;
    uint64_t from_ns; /* when its time began */
    struct decode_faults faults;
    double burst_scale; /* the CPU time of this block, over that of its bursts; or 0 */
};

/* Where a visit puts the counters that were asked for. */
struct sink {
    const struct decoding *decoding;
    struct result *result;
    struct key key;
};

static inline bool decode_takes(const struct decoding *decoding, const struct vmt_counter *counter)
{
    const struct decode_options *options = decoding->options;

    return !vmt_wants_any(vmt_wants_common(counter->wants, decoding->unserved)) &&
           !(options->per_event && counter->probe >= 0) &&
           vmt_selection_has(options->selection, counter->name);
}

/* A vmt_visitor. */
static inline int sink_add(const struct vmt_counter *counter, void *context)
{
    const struct sink *sink = context;

    if (!decode_takes(sink->decoding, counter))
        return 0;
    return result_add_row(sink->result, &sink->key, counter->name, counter->value);
}

/* The decoder keeps rows by region even when that is not asked for, so that every key has a bit. */
static inline struct key region_key(const struct decode_options *options, const char *name)
{
    return (struct key){.by = BY_REGION, .region = options->regions && name ? name : ""};
}

/* Whether a part has lived on from one snapshot of a block to a later one. */
static inline bool snapshots_share(const struct snapshot *earlier, const struct snapshot *later,
                                   enum vmt_part part)
{
    return earlier->header.frees[part] == later->header.frees[part];
}

#endif
