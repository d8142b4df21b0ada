/* From slots to named counters. The VM and the collector share this code. */
#ifndef VMTALLY_COUNTERS_H
#define VMTALLY_COUNTERS_H

#include <stdbool.h>

#include "array.h"
#include "schema.h"

#define VMT_NAME_LIMIT 128 /* bytes of a counter's name or pystats key, with its NUL */

/* Valid only during the call that receives it. */
struct vmt_counter {
    const char *name;
    const char *pystats; /* its line in a pystats dump, up to the colon; "" if none */
    __u64 value;
    __u32 wants;       /* what the VM must provide for it */
    int probe;         /* the enum vmt_probe whose hits it counts one for one, or -1 */
    bool attributable; /* it can have rows by function, line and detail */
};

/* A result other than 0 ends the visit and is returned from it. */
typedef int vmt_visitor(const struct vmt_counter *counter, void *context);

/* Whether an untrusted schema is safe to pass to anything here. */
bool vmt_schema_valid(const struct vmt_schema *schema);

/* Visits every counter that is not 0, and the event and rare counters even at 0.
 * `pairs` may be NULL. */
int vmt_counters_visit(const struct vmt_schema *schema, const struct vmt_counts *counts,
                       const struct vmt_pair_counts *pairs, vmt_visitor *visit, void *context);

/* The same, but of the counters at 0 it leaves out only the pairs. */
int vmt_counters_visit_all(const struct vmt_schema *schema, const struct vmt_counts *counts,
                           const struct vmt_pair_counts *pairs, vmt_visitor *visit, void *context);

/* Visits every counter that can exist, with the value 0. There are about 1,500,
 * and about 45,000 more `with_pairs`. */
int vmt_counters_list(const struct vmt_schema *schema, bool with_pairs, vmt_visitor *visit,
                      void *context);

/* Visits the counters that a site with this slot adds to: none, one or two. */
int vmt_slot_visit(const struct vmt_schema *schema, __u32 slot, __u64 value, vmt_visitor *visit,
                   void *context);

#endif
