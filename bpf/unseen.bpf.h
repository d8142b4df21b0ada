/* Pythons that become targets while they run: by a bare clone(), which skips the handlers that give
 * a child a block of its own, or by a move into the cgroup. They may end before they next flush or
 * the collector finds them, so it is told here. An exec takes that back, as it is a fresh start. */
#ifndef UNSEEN_BPF_H
#define UNSEEN_BPF_H

#include "count.h"
#include "file.bpf.h"
#include "filter.bpf.h"

struct process_map {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, WATCHES_LIMIT);
    __type(key, struct process_key);
    __type(value, __u64);
};

struct process_map unseen SEC(".maps");    /* to the nonce that a clone has inherited, or 0 */
struct process_map outsiders SEC(".maps"); /* those that have flushed outside the cgroup */

static __always_inline struct process_key key_of(struct task_struct *task)
{
    return (struct process_key){BPF_CORE_READ(task, group_leader, start_time), process_id(task)};
}

static __always_inline void enter(struct process_map *map, struct task_struct *task, __u64 value)
{
    const struct process_key key = key_of(task);

    if (key.pid)
        bpf_map_update_elem(map, &key, &value, BPF_ANY);
}

/* glibc's fork() has the kernel clear the child's thread ID at its end. musl's does not, and is
 * taken for a bare clone until the child announces itself. */
static __always_inline void unseen_fork(struct task_struct *parent, struct task_struct *child,
                                        __u64 nonce)
{
    if (nonce && filter.mode != FILTER_PIDS && !BPF_CORE_READ(child, clear_child_tid) &&
        BPF_CORE_READ(child, mm) != BPF_CORE_READ(parent, mm) &&
        (!filter.cgroup || is_in_cgroup(child)))
        enter(&unseen, child, nonce);
}

/* Whether a block that the current process announces is its parent's. */
static __always_inline bool unseen_is_inherited(__u64 nonce)
{
    const struct process_key key = key_of(current_task());
    const __u64 *inherited = bpf_map_lookup_elem(&unseen, &key);

    if (!inherited || !*inherited)
        return false;
    if (*inherited == nonce)
        return true;
    bpf_map_delete_elem(&unseen, &key);
    return false;
}

static __always_inline void unseen_flush_outside(void)
{
    if (filter.cgroup)
        enter(&outsiders, current_task(), 0);
}

/* Its memory cannot be read from here. An interpreter without our probes is known by its name. */
static __always_inline void unseen_move_in(struct task_struct *task)
{
    const struct process_key key = key_of(task);

    if (is_named_python(task) || bpf_map_lookup_elem(&outsiders, &key))
        enter(&unseen, task, 0);
}

static __always_inline void unseen_exec(void)
{
    const struct process_key key = key_of(current_task());

    bpf_map_delete_elem(&unseen, &key);
    bpf_map_delete_elem(&outsiders, &key);
}

#endif
