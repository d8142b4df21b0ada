/* Tracing: copies each probe hit of a target into a ring buffer, or counts it as dropped. */
#include <vmtally/protocol.h>

#include "filter.bpf.h"
#include "trace.h"

#define WIDTH(member) sizeof(((struct vmt_probe_strings *)0)->member)

/* A reservation must have a constant size, and most hits need a fifth of the largest. */
#define BRIEF(stack) ((struct trace_widths){160, 80, 80, stack})
#define BRIEF_STACK 1024
#define WHOLE(stack) ((struct trace_widths){WIDTH(file), WIDTH(function), WIDTH(detail), stack})

#define IMAGES_LIMIT 4096

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct task_struct___exec {
    __u64 self_exec_id;
} RELOCATED;

/* A process between two execs. */
struct image {
    __u64 pid;
    __u64 started;
    __u64 execs;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, IMAGES_LIMIT);
    __type(key, struct image);
    __type(value, __u32);
} first_binaries SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

const volatile bool with_stack;

__u32 enabled; /* set once all probes are in place, so that they start together */
__u32 seen;    /* a target has run a probed interpreter */
__u64 dropped;

enum outcome { SENT, TOO_LONG, LOST };

/* Two overlay mounts can show one file as two, and then each hit comes twice. */
static __always_inline bool is_echo(__u32 pid, __u32 binary)
{
    struct task_struct *task = current_task();
    const struct image image = {pid, BPF_CORE_READ(task, group_leader, start_time),
                                BPF_CORE_READ((struct task_struct___exec *)task, self_exec_id)};
    const __u32 *first = bpf_map_lookup_elem(&first_binaries, &image);

    if (!first)
        bpf_map_update_elem(&first_binaries, &image, &binary, BPF_NOEXIST);
    return first && *first != binary;
}

/* Also fails for a text that fills a field narrower than the VM's: it may have been cut. */
static __always_inline bool copy_text(char *into, __u32 width, const char *text, __u32 widest)
{
    long size = bpf_probe_read_user_str(into, width, text);

    /* Older kernels give 0, not 1, for an empty text. */
    return size >= 0 && (size < width || width == widest);
}

static __always_inline bool copy_stack(struct trace_record *record, char *into, __u32 width,
                                       const struct vmt_probe_strings *hit)
{
    __u32 stack[2]; /* its size, and whether it was cut */
    __u64 size;

    if (bpf_probe_read_user(stack, sizeof(stack), &hit->stack_size))
        return false;
    size = stack[0];
    barrier_var(size);
    if (size > width)
        return false;
    record->stack_size = size;
    record->stack_cut = stack[1] != 0;
    return !bpf_probe_read_user(into, size, hit->stack);
}

static __always_inline enum outcome send_as(const struct trace_record *head,
                                            const struct vmt_probe_strings *hit,
                                            const struct trace_widths widths)
{
    const __u32 detail = widths.file + widths.function, stack = detail + widths.detail;
    struct trace_record *record =
        bpf_ringbuf_reserve(&records, sizeof(*record) + stack + widths.stack, 0);

    if (!record)
        return LOST;
    *record = *head;
    record->widths = widths;
    if (copy_text(record->texts, widths.file, hit->file, WIDTH(file)) &&
        copy_text(record->texts + widths.file, widths.function, hit->function, WIDTH(function)) &&
        copy_text(record->texts + detail, widths.detail, hit->detail, WIDTH(detail)) &&
        (!widths.stack || copy_stack(record, record->texts + stack, widths.stack, hit))) {
        bpf_ringbuf_submit(record, 0);
        return SENT;
    }
    bpf_ringbuf_discard(record, 0);
    return TOO_LONG;
}

static __always_inline bool send(const struct trace_record *head,
                                 const struct vmt_probe_strings *hit)
{
    enum outcome outcome =
        with_stack ? send_as(head, hit, BRIEF(BRIEF_STACK)) : send_as(head, hit, BRIEF(0));

    if (outcome == TOO_LONG)
        outcome =
            with_stack ? send_as(head, hit, WHOLE(WIDTH(stack))) : send_as(head, hit, WHOLE(0));
    return outcome == SENT;
}

/* libbpf 1.1 names only five argument registers. */
static __always_inline __u64 sixth_argument(const struct pt_regs *ctx)
{
#if defined(__TARGET_ARCH_x86)
    return ctx->r9;
#else
    return ((const struct user_pt_regs *)ctx)->regs[5];
#endif
}

SEC("uprobe")
int BPF_KPROBE(on_hit, const struct vmt_probe_strings *hit, const char *function, long line)
{
    const union trace_cookie cookie = {.value = bpf_get_attach_cookie(ctx)};
    struct trace_record head = {.probe = cookie.probe, .pid = current_pid()};

    if (!is_target(head.pid))
        return 0;
    if (!seen)
        seen = 1;
    if (!enabled || head.probe.role >= VMT_PROBE_COUNT || is_echo(head.pid, head.probe.binary))
        return 0;
    head.time_ns = bpf_ktime_get_ns();
    head.dropped = dropped;
    head.number = sixth_argument(ctx);
    head.tid = current_tid();
    head.line = line;
    if (!send(&head, hit))
        __sync_fetch_and_add(&dropped, 1);
    return 0;
}
