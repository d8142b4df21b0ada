/* A SET as users write it: a comma list of sets, counters, globs and bare event
 * names, in any letter case. The VM and the collector share this code. */
#ifndef VMTALLY_SELECTION_H
#define VMTALLY_SELECTION_H

#include <stddef.h>

#include "counters.h"

#define VMT_SELECTION_LIMIT 4096 /* bytes of a SET */

struct vmt_selection;

/* Returns 0, -ENOMEM, or -EINVAL with the reason and the nearest known name in
 * `error`. Without a layout, any well-formed term is accepted: that is for
 * counters of another version. With one, sampled counters are refused. */
int vmt_selection_parse(const struct vmt_layout *layout, const char *text,
                        struct vmt_selection **selection, char *error, size_t error_size);
void vmt_selection_free(struct vmt_selection *selection);

/* Only a term that begins with "memory" selects those counters, which are estimates. */
bool vmt_selection_has(const struct vmt_selection *selection, const char *counter);

/* Whether a sampled counter is selected that one of these names or globs matches, or with NULL
 * any. Only a term that begins with its group's name does that, so `all` and `*` do not. */
bool vmt_selection_samples(const struct vmt_selection *selection, const char *among);

bool vmt_sampled_is_among(const char *globs, const char *name);

/* Whether any term is of other counters than the sampled ones. */
bool vmt_selection_counts(const struct vmt_selection *selection);

/* What a binary must provide for those of its counters that are selected. */
struct vmt_wants vmt_selection_wants(const struct vmt_selection *selection,
                                     const struct vmt_layout *layout);

/* Whether a term could select an opcode pair. They are too many to list without need. */
bool vmt_selection_may_have_pairs(const struct vmt_selection *selection);

/* The terms without blanks or repeats, sets and bare names in lower case; NULL past the last. */
const char *vmt_selection_term(const struct vmt_selection *selection, size_t index);

#endif
