/* How the unwinder reads a process in the kernel: it is the current one. See unwind/python.h. */
#ifndef READER_BPF_H
#define READER_BPF_H

#include <vmtally/versions.h>

#include "ring.bpf.h"

const volatile struct vmt_offset version_offsets[VMT_VERSION_COUNT][VMT_PYTHON_FIELDS];

static __always_inline bool peek(void *into, __u32 size, __u64 address)
{
    return !bpf_probe_read_user(into, size, (const void *)address);
}

static __always_inline long peek_text(char *into, __u32 size, __u64 address)
{
    return bpf_probe_read_user_str(into, size, (const void *)address);
}

__noinline int ask_for(__u64 address, __u64 size)
{
    struct absent_record absent = {RECORD_ABSENT, current_pid(), address, size};

    return send(&absent, sizeof(absent), true);
}

static __always_inline bool send_piece(struct code_record *piece, __u64 size)
{
    return send(piece, offsetof(struct code_record, bytes) + size, false);
}

#endif
