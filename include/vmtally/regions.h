/* How a process shows its regions to a sampler, which reads them at any moment from outside.
 *
 * The agent and the patched VM export one table, _PyVmtally_Regions. Another layout needs another
 * name. A task's region is not in the table but in the task's context, where the sampler looks it
 * up as CPython would. So a change of task costs nothing, and none can be missed. */
#ifndef VMTALLY_REGIONS_H
#define VMTALLY_REGIONS_H

#include <linux/types.h>

/* Bytes of a name with its NUL; then also with the prefix from the environment. */
#define VMT_REGION_NAME_SIZE 512
#define VMT_REGION_FULL_NAME_SIZE (64 + VMT_REGION_NAME_SIZE)

#define VMT_REGION_BUCKET_BITS 10
#define VMT_REGION_BUCKET_KEYS 8

/* How the runtime's own struct vmt_region begins. */
struct vmt_region_head {
    __u64 name;
    __u64 outer;  /* of a task's region: the one that stands for it once it is closed */
    __u64 link;   /* 0 once it is closed */
    __u64 serial; /* of a thread's own region and its task's, the higher one is the inner */
};

/* The context variable whose value is a capsule with the address of a task's region. */
struct vmt_task_variable {
    __u64 address;
    __u64 hash;
    __u64 capsule_name; /* the program can set the variable to something else */
};

/* Added to a thread's region if it is not its own, so that any task's region comes before it. */
#define VMT_REGION_IS_JOINED 1

/* A PyThreadState's address is the key of the thread's region, and a PyInterpreterState's that of
 * its struct vmt_task_variable. A page that was never written cannot be read, and holds no key. */
struct vmt_region_table {
    struct vmt_region_bucket {
        __u64 keys[VMT_REGION_BUCKET_KEYS];
        __u64 values[VMT_REGION_BUCKET_KEYS];
    } buckets[1 << VMT_REGION_BUCKET_BITS];
    __u64 outermost; /* the name of the region of threads that have no other, or 0 */
} __attribute__((aligned(sizeof(struct vmt_region_bucket))));

static inline __u64 vmt_region_bucket_of(__u64 key)
{
    return key * 0x9e3779b97f4a7c15 >> (64 - VMT_REGION_BUCKET_BITS);
}

#endif
