/* Tells the collector of changes in its targets that decide where probes belong. */
#include <asm/unistd.h>

#include "file.bpf.h"
#include "filter.bpf.h"

#define LOADS_LIMIT 16384
#define REMOVED_CGROUPS_LIMIT 512

#define SIGNAL_GROUP_EXIT 0x4

/* CPython has 3 MB of code, and after it 800 KB of initialized data. A C library has far less. */
#define DATA_BYTES_LEAST (512 << 10)
#define PAGES_BEFORE_DATA_LEAST 16 /* 1 MB of the largest pages */

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, MONITOR_BYTES);
} records SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, LOADS_LIMIT);
    __type(key, struct load_key);
    __type(value, __u8);
} loads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct monitor_record);
} drafts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, REMOVED_CGROUPS_LIMIT);
    __type(key, __u64);
    __type(value, char[CGROUP_NAME_SIZE]);
} removed_cgroups SEC(".maps");

char cgroup_name[CGROUP_NAME_SIZE]; /* the kernel holds a lock around the tracepoint */
struct file_question question;
__u64 dropped;

static __always_inline bool send_load(const struct load_key *key, __u32 pid, struct file *file)
{
    const __u32 first = 0;
    struct monitor_record *record = bpf_map_lookup_elem(&drafts, &first);
    struct task_struct *task = current_task();
    __u64 size;

    if (!record)
        return false;
    record->kind = key->kind;
    record->pid = pid;
    record->exec = BPF_CORE_READ(task, self_exec_id);
    record->parent = process_id(BPF_CORE_READ(task, real_parent));
    record->file = key->file;
    read_names(record->names, &record->names_size, visible_path(file));
    size = offsetof(struct monitor_record, names) + record->names_size;
    barrier_var(size);
    return size <= sizeof(*record) && !bpf_ringbuf_output(&records, record, size, 0);
}

static __always_inline void send_process(__u32 kind, __u32 pid, __u64 stack)
{
    struct monitor_record *record =
        bpf_ringbuf_reserve(&records, offsetof(struct monitor_record, names), 0);

    if (!record) {
        __sync_fetch_and_add(&dropped, 1);
        return;
    }
    record->kind = kind;
    record->pid = pid;
    record->stack = stack;
    bpf_ringbuf_submit(record, 0);
}

/* mprotect() and the like write a mapping to the tree again, as they split or join it. */
static __always_inline bool is_loading(void)
{
    __s64 call = current_call(bpf_get_current_task_btf());

    return call == __NR_mmap || call == __NR_execve || call == __NR_execveat;
}

static __always_inline bool is_large_data(struct vm_area_struct *area, __u64 flags)
{
    return (flags & (VM_WRITE | VM_SHARED)) == VM_WRITE &&
           BPF_CORE_READ(area, vm_pgoff) >= PAGES_BEFORE_DATA_LEAST &&
           BPF_CORE_READ(area, vm_end) - BPF_CORE_READ(area, vm_start) >= DATA_BYTES_LEAST;
}

SEC("raw_tp/ma_write")
int BPF_PROG(on_mapping, const char *caller, void *tree, long index, struct vm_area_struct *area)
{
    struct file *file = newly_mapped_file(area);
    struct task_struct *task = current_task();
    struct load_key key = {0};
    const __u8 told = 1;
    __u64 flags;
    __u32 pid;

    if (!file)
        return 0;
    if (question.asker && question.asker == current_pid()) {
        read_version(&question.file, file);
        question.is_mapped = is_mapped(file); /* the new mapping is not yet among them */
        question.asker = 0;
        return 0;
    }
    flags = BPF_CORE_READ(area, vm_flags);
    if (!(flags & VM_EXEC || (is_large_data(area, flags) && is_loading())) ||
        !is_target(pid = current_pid()))
        return 0;
    read_version(&key.file, file);
    key.kind = flags & VM_EXEC ? MONITOR_CODE : MONITOR_DATA;
    key.pid = filter.mode == FILTER_PIDS ? pid : 0;
    if (key.kind == MONITOR_DATA || is_agent(file)) {
        key.pid = pid;
        /* The start time tells it from an earlier process with this PID. */
        key.exec =
            BPF_CORE_READ(task, self_exec_id) + BPF_CORE_READ(task, group_leader, start_time);
    }
    if (bpf_map_lookup_elem(&loads, &key))
        return 0;
    /* The key comes first, as the collector may delete it as soon as it has the record. */
    bpf_map_update_elem(&loads, &key, &told, BPF_ANY);
    if (!send_load(&key, pid, file)) {
        bpf_map_delete_elem(&loads, &key);
        __sync_fetch_and_add(&dropped, 1);
    }
    return 0;
}

SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move, void *cgroup, const char *path, struct task_struct *task)
{
    __u32 pid = process_id(task);

    if (pid && is_in_cgroup(task))
        send_process(MONITOR_JOINED, pid, BPF_CORE_READ(task, mm, start_stack));
    return 0;
}

/* The cgroup of a short job is gone before the collector hears of the job. */
SEC("raw_tp/cgroup_rmdir")
int BPF_PROG(on_cgroup_removed, struct cgroup *cgroup, const char *path)
{
    const __u64 id = BPF_CORE_READ(cgroup, kn, id);

    /* Each hierarchy has IDs of its own, and the unified one is number 0. */
    if (!BPF_CORE_READ(cgroup, root, hierarchy_id) &&
        bpf_probe_read_kernel_str(cgroup_name, sizeof(cgroup_name), path) > 0)
        bpf_map_update_elem(&removed_cgroups, &id, cgroup_name, BPF_ANY);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(after_exec, struct task_struct *task, int old_tid)
{
    __u32 pid = current_pid();

    if (old_tid != BPF_CORE_READ(task, pid) && is_target(pid))
        send_process(MONITOR_REPLACED, pid, 0);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
    struct signal_struct *group = BPF_CORE_READ(task, signal);
    __u32 pid;

    if (is_thread(task) || !BPF_CORE_READ(group, live.counter) ||
        BPF_CORE_READ(group, flags) & SIGNAL_GROUP_EXIT || BPF_CORE_READ(group, group_exec_task))
        return 0;
    pid = process_id(task);
    if (is_target(pid))
        send_process(MONITOR_LEADER_EXITED, pid, 0);
    return 0;
}
