/* Copies the seccomp filters of a process. The kernel's own way to read them needs it stopped. */
#include "seccomp.h"
#include "kernel.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct sock_fprog_kern {
    __u16 len;
    struct sock_filter *filter;
} RELOCATED;

struct bpf_prog {
    struct sock_fprog_kern *orig_prog;
} RELOCATED;

struct seccomp_filter {
    struct seccomp_filter *prev;
    struct bpf_prog *prog;
} RELOCATED;

struct seccomp {
    struct seccomp_filter *filter;
} RELOCATED;

struct task_struct___seccomp {
    struct seccomp seccomp;
} RELOCATED;

struct bpf_iter__task {
    struct task_struct *task;
} RELOCATED;

struct seccomp_filters filters;
__u64 last_copied; /* threads mostly share their filters */

static long copy_filter(__u32 index, struct seccomp_filter **filter)
{
    struct seccomp_filter *this = *filter;
    struct sock_fprog_kern *program = BPF_CORE_READ(this, prog, orig_prog);
    __u64 length = BPF_CORE_READ(program, len), at = filters.used;

    if (at > SECCOMP_STEPS_LIMIT || !length || length > BPF_MAXINSNS ||
        bpf_probe_read_kernel(&filters.steps[at + 1], length * sizeof(struct sock_filter),
                              BPF_CORE_READ(program, filter)))
        return 1;
    filters.steps[at].k = length;
    filters.used = at + 1 + length;
    *filter = BPF_CORE_READ(this, prev);
    return !*filter;
}

SEC("iter/task")
int copy_filters(struct bpf_iter__task *context)
{
    struct task_struct___seccomp *task = (void *)context->task;
    struct seccomp_filter *filter = task ? BPF_CORE_READ(task, seccomp.filter) : NULL;

    if (!filter || (__u64)filter == last_copied)
        return 0;
    last_copied = (__u64)filter;
    bpf_loop(SECCOMP_STEPS_LIMIT, copy_filter, &filter, 0);
    if (filter)
        filters.incomplete = 1;
    return 0;
}
