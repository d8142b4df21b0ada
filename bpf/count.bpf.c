/* Counting. For the batched lane these programs keep the latest snapshot of each
 * target's block; for the per-event lane they count probe hits. Either way they
 * tell the collector when a process's counts are complete. */
#include <vmtally/protocol.h>

#include "count.h"
#include "cpu_time.bpf.h"
#include "filter.bpf.h"
#include "snapshot.bpf.h"
#include "unseen.bpf.h"

#define ANCESTORS_LIMIT 32
#define ARRIVALS_LIMIT 1024

/* The signals that, left to the kernel, do not end a process: CHLD, CONT, STOP,
 * TSTP, TTIN, TTOU and URG are 17 to 23, and WINCH is 28. */
#define IS_SURVIVABLE(signal) (((signal) >= 17 && (signal) <= 23) || (signal) == 28)

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, WATCHES_LIMIT);
    __type(key, __u32);
    __type(value, struct watch);
} watches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, NOTICES_BYTES);
} notices SEC(".maps");

/* When a process came into the filter's cgroup, by PID, until it calls exec. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, ARRIVALS_LIMIT);
    __type(key, __u32);
    __type(value, __u64);
} arrivals SEC(".maps");

__u64 started_ns;   /* when the collector began to attach */
__u32 hits_enabled; /* set once all probes are in place, so that they start together */

static __always_inline struct notice *new_notice(__u32 kind, __u32 pid, const struct watch *watch)
{
    struct notice *notice = bpf_ringbuf_reserve(&notices, sizeof(*notice), 0);

    if (!notice) {
        __sync_fetch_and_add(&drops.notices, 1);
        return NULL;
    }
    notice->kind = kind;
    notice->pid = pid;
    notice->watch = *watch;
    return notice;
}

static __noinline void notify(__u32 kind, __u32 pid, const struct watch *watch)
{
    struct notice *notice = new_notice(kind, pid, watch);

    if (notice)
        bpf_ringbuf_submit(notice, 0);
}

/* The current process's watch, which is made if the process is a target. */
static __always_inline struct watch *own_watch(__u32 pid)
{
    struct watch *watch = bpf_map_lookup_elem(&watches, &pid);

    if (watch || !is_target(pid))
        return watch;
    bpf_map_update_elem(&watches, &pid, &blank_page, BPF_NOEXIST);
    watch = bpf_map_lookup_elem(&watches, &pid);
    if (!watch) {
        __sync_fetch_and_add(&drops.watches, 1);
        return NULL;
    }
    watch->pid = pid;
    /* A process that is moved keeps this until it calls exec, or a collector comes or goes. */
    watch->cgroup = bpf_get_current_cgroup_id();
    return watch;
}

static __always_inline void retire_block(struct watch *watch, __u32 pid)
{
    if (watch->nonce)
        notify(NOTICE_RETIRED, pid, watch);
    watch->nonce = 0;
    watch->segment = watch->page = 0;
    watch->whole = 0;
}

/* Several threads can each find that they are the last. */
static __always_inline bool claim_end(struct watch *watch, __u32 pid)
{
    return __sync_val_compare_and_swap(&watch->pid, pid, 0) == pid;
}

static __always_inline void end_watch(struct watch *watch, __u32 pid)
{
    notify(NOTICE_ENDED, pid, watch);
    bpf_map_delete_elem(&watches, &pid);
}

struct ancestry {
    struct task_struct *task;
    __u64 nonce;
    __u32 found;
};

static long try_parent(__u32 generation, struct ancestry *ancestry)
{
    struct task_struct *child = ancestry->task;
    const struct watch *watch;
    __u32 pid;

    ancestry->task = BPF_CORE_READ(child, real_parent);
    pid = process_id(ancestry->task);
    watch = bpf_map_lookup_elem(&watches, &pid);
    if (watch) {
        ancestry->found = pid;
        ancestry->nonce = watch->nonce;
    }
    return !pid || ancestry->found;
}

static __always_inline void announce(struct watch *watch, __u32 pid, bool old)
{
    struct ancestry ancestry = {current_task()};
    struct notice *notice;
    struct vmt_wants asked = {{0}};

    if (watch->nonce)
        read_user(&asked, sizeof(asked), watch->address + offsetof(struct vmt_block, asked), true);
    bpf_loop(ANCESTORS_LIMIT, try_parent, &ancestry, 0);
    watch->cgroup = bpf_get_current_cgroup_id();
    notice = new_notice(NOTICE_ANNOUNCED, pid, watch);
    if (!notice)
        return;
    notice->ancestor = ancestry.found;
    notice->asked = asked;
    /* A bare clone() leaves the child its parent's block, counts and all. */
    notice->old = watch->nonce && (old || watch->nonce == ancestry.nonce);
    bpf_ringbuf_submit(notice, 0);
}

/* The process's own start is asked too, as its clock may be that of a time namespace. */
static __always_inline bool predates_us(const struct block_start *start)
{
    struct task_struct *task = current_task();

    return start->born_ns < started_ns &&
           BPF_CORE_READ(task, group_leader, start_time) < started_ns;
}

/* A block that was born in the cgroup would have announced itself. */
static __always_inline bool predates_arrival(const struct block_start *start, __u32 pid, __u64 why)
{
    const __u64 *arrived_ns = bpf_map_lookup_elem(&arrivals, &pid);

    return filter.cgroup &&
           (why != VMT_FLUSH_CHANGE || (arrived_ns && start->born_ns < *arrived_ns));
}

/* Selectors are linked to this too, but never fire: they only raise their semaphores. */
SEC("uprobe.s")
int BPF_KPROBE(on_batch, __u64 address, __u64 why)
{
    __u64 cookie = bpf_get_attach_cookie(ctx);
    struct block_start start = {0};
    __u32 pid = current_pid();
    struct watch *watch;
    bool is_new, old;

    if (COOKIE_ROLE(cookie) != ROLE_FLUSH)
        return 0;
    watch = own_watch(pid);
    if (!watch) {
        unseen_flush_outside();
        return 0;
    }
    if (address && !read_start(&start, address, true))
        start.nonce = 0;
    is_new = start.nonce != watch->nonce;
    /* Any block but the first that we see of a process is new. The first may be from before
     * we started or from before it joined our cgroup, or its parent's. */
    old = !watch->binary && (predates_us(&start) || predates_arrival(&start, pid, why));
    old |= is_new && unseen_is_inherited(start.nonce);
    if (why == VMT_FLUSH_CHANGE || is_new)
        watch->cpu_ns = process_cpu_ns(current_task());
    if (is_new)
        retire_block(watch, pid);
    watch->binary = COOKIE_BINARY(cookie);
    watch->address = address;
    watch->nonce = start.nonce;
    watch->ending = why == VMT_FLUSH_FINAL ? ENDING_FLUSHED : ENDING_NONE;
    if (start.nonce)
        take_snapshot(watch, pid, true);
    if (why == VMT_FLUSH_CHANGE || is_new)
        announce(watch, pid, old);
    return 0;
}

SEC("uprobe")
int on_hit(struct pt_regs *ctx)
{
    __u64 cookie = bpf_get_attach_cookie(ctx);
    __u32 probe = COOKIE_ROLE(cookie);
    struct watch *watch;

    if (!hits_enabled || probe >= VMT_COUNTED_PROBES || !(watch = own_watch(current_pid())))
        return 0;
    /* Two overlay mounts can show one file as two, and then each hit comes twice. */
    if (!watch->hits_binary)
        watch->hits_binary = COOKIE_BINARY(cookie);
    if (watch->hits_binary == COOKIE_BINARY(cookie))
        __sync_fetch_and_add(&watch->hits[probe], 1);
    return 0;
}

static __always_inline bool is_still_open(const struct watch *watch)
{
    struct block_start start;

    return read_start(&start, watch->address, false) && start.nonce == watch->nonce;
}

/* Other threads run on after a last flush, until the exit or exec sends each a fatal signal. */
static __always_inline void catch_block(struct watch *watch, __u32 pid, bool at_signal)
{
    __u32 ending = watch->ending;

    if (!watch->nonce || ending == ENDING_OUTLIVED ||
        (ending == ENDING_FLUSHED && !(at_signal && is_still_open(watch))))
        return;
    watch->ending = ending == ENDING_FLUSHED ? ENDING_OUTLIVED : ENDING_CAUGHT;
    take_snapshot(watch, pid, false);
}

SEC("raw_tp/signal_deliver")
int BPF_PROG(on_signal, int signal, void *info, struct k_sigaction *action)
{
    __u32 pid;
    struct watch *watch;

    if (IS_SURVIVABLE(signal) || BPF_CORE_READ(action, sa.sa_handler))
        return 0;
    pid = current_pid();
    watch = bpf_map_lookup_elem(&watches, &pid);
    if (watch)
        catch_block(watch, pid, true);
    return 0;
}

/* Catches an exec from C code, which the VM does not see. Linux 6.10 and later. */
SEC("raw_tp/sched_prepare_exec")
int before_exec(void *ctx)
{
    __u32 pid = current_pid();
    struct watch *watch = bpf_map_lookup_elem(&watches, &pid);

    if (watch)
        catch_block(watch, pid, false);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int after_exec(void *ctx)
{
    __u32 pid = current_pid();
    struct watch *watch = bpf_map_lookup_elem(&watches, &pid);

    if (filter.cgroup)
        bpf_map_delete_elem(&arrivals, &pid);
    unseen_exec();
    if (!watch)
        return 0;
    watch->cpu_ns = process_cpu_ns(current_task());
    if (!watch->nonce)
        notify(NOTICE_EXECUTED, pid, watch);
    retire_block(watch, pid);
    watch->hits_binary = 0;
    if (watch->moved_out && claim_end(watch, pid))
        end_watch(watch, pid);
    return 0;
}

/* Its block cannot be read from here, so what it counts outside cannot be told from the rest. */
SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move, void *cgroup, const char *path, struct task_struct *task)
{
    __u32 pid = process_id(task);
    struct watch *watch = bpf_map_lookup_elem(&watches, &pid);
    __u64 now = bpf_ktime_get_ns();

    if (is_in_cgroup(task)) {
        bpf_map_update_elem(&arrivals, &pid, &now, BPF_ANY);
        if (!watch)
            unseen_move_in(task);
    } else if (watch) {
        watch->moved_out = 1;
    }
    return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
    __u32 pid;
    struct watch *watch;

    if (BPF_CORE_READ(task, signal, live.counter))
        return 0;
    pid = process_id(task);
    watch = bpf_map_lookup_elem(&watches, &pid);
    if (!watch || !claim_end(watch, pid))
        return 0;
    watch->cpu_ns = process_cpu_ns(task);
    /* Catches _exit() from C code, on kernels where the memory is still there. */
    if (!watch_is_final(watch))
        catch_block(watch, pid, false);
    end_watch(watch, pid);
    return 0;
}

/* A watch that the collector made as its process was dying must not apply to a later process
 * with the same PID. */
SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    __u32 pid;
    struct watch *watch;

    if (is_thread(child))
        return 0;
    pid = process_id(parent);
    watch = bpf_map_lookup_elem(&watches, &pid);
    if (watch)
        unseen_fork(parent, child, watch->nonce);
    pid = process_id(child);
    watch = bpf_map_lookup_elem(&watches, &pid);
    if (watch && claim_end(watch, pid))
        end_watch(watch, pid);
    return 0;
}
