/* From slots to named counters. The VM and the collector share this code. */
#ifndef VMTALLY_COUNTERS_H
#define VMTALLY_COUNTERS_H

#include "array.h"
#include "counts.h"
#include "layout.h"

#define VMT_NAME_LIMIT 128 /* bytes of a counter's name or pystats key, with its NUL */

/* Valid only during the call that receives it. */
struct vmt_counter {
    const char *name;
    const char *pystats; /* its line in a pystats dump, up to the colon; "" if none */
    __u64 value;
    struct vmt_wants wants; /* what the VM must provide for it, in the layout's numbers */
    int probe;              /* the enum vmt_probe whose hits it counts one for one, or -1 */
    bool attributable;      /* it can have rows by function, line and detail */
};

/* A result other than 0 ends the visit and is returned from it. */
typedef int vmt_visitor(const struct vmt_counter *counter, void *context);

/* Which counters are visited although they are 0. A pair never is. */
enum vmt_zeros { VMT_NO_ZEROS, VMT_EVENT_ZEROS, VMT_ALL_ZEROS };

struct vmt_reading {
    const __u64 *slots; /* NULL if all are 0 */
    /* A running process cannot be read at one instant. If this is not NULL, it is the slots as
     * they were a little later. Whatever is subtracted comes from here, so that no counter is
     * ever too high. */
    const __u64 *later_slots;
    const __u64 *pairs;      /* the whole table, or NULL */
    const __u64 *executions; /* by opcode, or NULL; used only without `pairs` */
    enum vmt_zeros zeros;
};

int vmt_counters_visit(const struct vmt_layout *layout, const struct vmt_reading *reading,
                       vmt_visitor *visit, void *context);

/* Visits every counter that can exist, with the value 0. There are about 1,500,
 * and about 45,000 more `with_pairs`. */
int vmt_counters_list(const struct vmt_layout *layout, bool with_pairs, vmt_visitor *visit,
                      void *context);

/* Visits the counters that a site or a pair with this slot adds to: none, one or two. */
int vmt_slot_visit(const struct vmt_layout *layout, __u32 slot, __u64 value, vmt_visitor *visit,
                   void *context);

#endif
