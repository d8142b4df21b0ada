/* Makes an event of the current thread, with the unwinder, and keeps the unwinder's caches. */
#ifndef CAPTURE_BPF_H
#define CAPTURE_BPF_H

#include "native.bpf.h"
#include "unwind/frames.h"

#define RECENT_CODES 1024

SCRATCH(walks, struct walk, UNWINDING_TRIGGERS);

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, THREADS_LIMIT);
    __type(key, __u32);
    __type(value, struct thread_hint);
} hints SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, CODES_KEPT / 2);
    __type(key, struct code_key);
    __type(value, __u64);
} codes SEC(".maps");

/* In front of `codes`, whose lookup would be the larger part of a frame's cost. */
struct recent_code {
    struct code_key key;
    __u64 number;
};

SCRATCH(recent_codes, struct recent_code, (RECENT_CODES * UNWINDING_TRIGGERS));

const volatile __u32 wanted_depth; /* 0, 1 or EVENT_DEPTH */
__u64 last_code;
__u64 dropped_ns[TRIGGERS]; /* the weight of the events that the ring had no room for */

static __always_inline __u64 send_new_code(struct walk *walk)
{
    __u64 number = __sync_fetch_and_add(&last_code, 1) + 1;

    return send_code(&walk->code, &walk->python, number) ? number : 0;
}

/* One that the collector will soon forget must be sent again. */
static __always_inline bool is_kept(__u64 number)
{
    return number && last_code - number < CODES_KEPT / 2;
}

static __always_inline __u64 number_code(struct walk *walk)
{
    const struct code_key *key = &walk->code.key;
    struct recent_code *recent =
        scratch(&recent_codes, walk->event.trigger * RECENT_CODES + key->version % RECENT_CODES);
    const __u64 *known;

    if (!recent || !key->version)
        return send_new_code(walk);
    if (is_same_code(&recent->key, key) && is_kept(recent->number))
        return recent->number;
    recent->key = *key;
    known = bpf_map_lookup_elem(&codes, &recent->key);
    recent->number = known ? *known : 0;
    /* An entry can be given to another key while we read it. */
    if (!is_kept(recent->number) || bpf_map_lookup_elem(&codes, &recent->key) != known) {
        recent->number = send_new_code(walk);
        bpf_map_update_elem(&codes, &recent->key, &recent->number, BPF_ANY);
    }
    return recent->number;
}

/* Fills in `walk->event`, but for its weight. The program's verdict must be PYTHON.
 * It is inlined since Linux 6.1 gives a chain of calls 512 bytes of stack, of which this leaves
 * few. */
static __always_inline void capture(struct walk *walk, const struct program *program, __u32 trigger,
                                    __u64 now)
{
    struct task_struct *task = current_task();
    const __u32 key = bpf_get_current_pid_tgid();
    const struct thread_hint *known = bpf_map_lookup_elem(&hints, &key);
    struct thread_hint hint = known ? *known : (struct thread_hint){0};

    walk->event.kind = RECORD_EVENT;
    walk->event.trigger = trigger;
    walk->event.time_ns = now;
    walk->event.program = program->id;
    walk->event.depth = walk->event.region_size = 0;
    walk->event.flags = is_thread(task) ? 0 : EVENT_IS_FIRST_THREAD;
    walk->event.tid = native_id(task);
    walk->event.cgroup = bpf_get_current_cgroup_id();
    read_thread_name(walk->event.thread_name, task);
    /* A process that is giving up its memory is at no place in Python. */
    if (!BPF_CORE_READ(task, mm))
        return;
    walk->python = program->python;
    walk->wanted_depth = wanted_depth;
    if (c_depth == ALL_C_FRAMES)
        walk->stack_pointer = user_stack_pointer(bpf_get_current_task_btf());
    walk->thread = (struct thread){
        .id = walk->event.tid,
        .is_first = !is_thread(task),
        .pointer = thread_pointer(task),
        .hint = hint,
    };
    unwind(walk);
    if (wants_regions)
        add_region(&walk->event, &walk->python, walk->thread.state);
    if (walk->thread.hint.state != hint.state || walk->thread.hint.serial != hint.serial)
        bpf_map_update_elem(&hints, &key, &walk->thread.hint, BPF_ANY);
}

__noinline int send_event(struct event_record *event, __u64 weight_ns)
{
    __u64 size, trigger;

    if (!event)
        return 0;
    event->weight_ns = weight_ns;
    size = offsetof(struct event_record, frames) + event->depth * sizeof(*event->frames) +
           event->region_size;
    trigger = event->trigger;
    barrier_var(size);
    barrier_var(trigger);
    if (size <= sizeof(*event) && trigger < TRIGGERS && !send(event, size, false))
        __sync_fetch_and_add(&dropped_ns[trigger], weight_ns);
    return 0;
}

#endif
