/* How a collector and the VM talk: probes, their arguments and the mark.
 *
 * Every probe has one site and its own semaphore. Its arguments are 64 bits wide
 * and sit in the registers of a C call's first arguments, so a BPF program can
 * read them with PT_REGS_PARM1() and so on, without parsing the probe's note. */
#ifndef VMTALLY_PROTOCOL_H
#define VMTALLY_PROTOCOL_H

#include <linux/types.h>

/* The per-event lane: one probe for each entry of VMT_PROBES, with the arguments
 * (file, function, line, bytecode offset, detail text, detail number). */
#define VMT_PROVIDER "vmtally"

#define VMT_STACK_DEPTH 32

/* The strings of one hit. The first argument points at the start of it. */
struct vmt_probe_strings {
    char file[1024];
    char function[512];
    char detail[256];
    __u32 stack_size; /* bytes of `stack` in use; 0 unless STACK is wanted */
    __u32 stack_cut;  /* 1 if there are more callers than `stack` holds */
    char stack[4096]; /* "file\0function\0line\0" for each caller, innermost first */
};

/* The batched lane. Its probes all take (block address or 0, enum vmt_flush).
 *
 *   want_<name>  a selector, one for each entry of VMT_WANTS and VMT_WANT_GROUPS. A selector
 *                is a probe that does not fire. Attaching to it raises its semaphore, which
 *                the VM reads as a request to count.
 *   follow_<n>   while raised, a process whose mark has bit n provides the mark's wants.
 *   followed     the first of a run of selectors that have no notes, for the wants that the mark
 *                has no bit for. Their instructions and semaphores are consecutive. Number
 *                n * (the declared wants) + w adds want w to those of follow_<n>.
 *   flush        asks for a snapshot of the block.
 *
 * Selectors and follow probes fire only once, in a forked child, so that the
 * kernel can withdraw those that were meant for the parent alone. */
#define VMT_BATCH_PROVIDER "vmtally_batch"

enum vmt_flush {
    VMT_FLUSH_CHANGE,   /* start-up, fork, a failed exec, or the semaphores have changed */
    VMT_FLUSH_PERIODIC, /* about once a second while Python code runs */
    VMT_FLUSH_FINAL,    /* exit, exec, or the block is about to be freed */
};

/* The patched VM switches on before it counts one of these, so it misses none. */
#define VMT_WANTS_PROMPT (VMT_WANTS_EXCEPTIONS | VMT_WANT(RARE) | VMT_WANT(GC) | VMT_WANTS_MODES)

/* For the others it switches on at a poll, or when a thread takes the GIL. So an interpreter can
 * run uncounted only while its GIL is held and it has yet to see a raised semaphore. This section
 * of the patched VM tells a collector where to read both. */
#define VMT_INTERPRETERS_SECTION ".vmtally.interpreters"

struct vmt_interpreter_list {
    __u64 head;       /* the address of the pointer to the first */
    __u64 semaphores; /* the address of the probes' own, 16 bits each */
    __u32 semaphore_count;
    __u32 next;   /* these three are offsets in an interpreter */
    __u32 seen;   /* its copy of the semaphores */
    __u32 gil;    /* a pointer */
    __u32 locked; /* the offset of an int in the GIL */
    __u32 padding;
};

/* The mark is the soft RLIMIT_LOCKS, which Linux does not enforce and which
 * survives fork, exec and a scrubbed environment. It lets a collector switch on
 * one process tree and nothing else. A nested collector adds its bits. */
#define VMT_FOLLOWS 8
#define VMT_MARK_WANT_COUNT 29
#define VMT_MARK_ALL_WANTS ((1U << VMT_MARK_WANT_COUNT) - 1)
#define VMT_MARK_MAGIC 0x766d74ULL
#define VMT_MARK(follows, wants) (VMT_MARK_MAGIC << 40 | (__u64)(follows) << 32 | (__u32)(wants))
#define VMT_IS_MARK(limit) ((__u64)(limit) >> 40 == VMT_MARK_MAGIC)
#define VMT_MARK_FOLLOWS(mark) ((__u8)((mark) >> 32))
#define VMT_MARK_WANTS(mark) ((__u32)(mark) & VMT_MARK_ALL_WANTS)

#endif
