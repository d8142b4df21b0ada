/* What a sleeping thread waits for: its system call, and the file or the socket of that. */
#ifndef WAIT_CAUSE_BPF_H
#define WAIT_CAUSE_BPF_H

#include <bpf/bpf_endian.h>

#include "event_records.h"
#include "file.bpf.h"

#define IS_STOPPED_OR_TRACED 0xC
#define TYPE_BITS 0170000
#define TYPE_PIPE 0010000
#define TYPE_SOCKET 0140000
#define FAMILY_UNIX 1
#define FAMILY_IPV4 2
#define FAMILY_IPV6 10
#define UNIX_PATH_SIZE 108

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} RELOCATED;

struct files_struct {
    struct fdtable *fdt;
} RELOCATED;

struct in6_addr {
    char in6_u[16];
};

struct sock_common {
    __u32 skc_daddr;
    __u16 skc_dport;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
} RELOCATED;

struct sock {
    __u32 sk_max_ack_backlog;
} RELOCATED;

struct socket {
    struct sock *sk;
} RELOCATED;

struct unix_address {
    int len; /* with the family, after which the path follows */
} RELOCATED;

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
} RELOCATED;

static __always_inline void read_call(struct wait_cause *cause, struct task_struct *task)
{
    struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
    struct pt_regs___aarch64 *arm64 = (void *)x86;

    cause->call = current_call(task);
    if (bpf_core_field_exists(x86->orig_ax)) {
        cause->arguments[0] = BPF_CORE_READ(x86, di);
        cause->arguments[1] = BPF_CORE_READ(x86, si);
        cause->arguments[2] = BPF_CORE_READ(x86, dx);
        cause->arguments[3] = BPF_CORE_READ(x86, r10);
    } else {
        BPF_CORE_READ_INTO(&cause->arguments, arm64, regs);
        cause->arguments[0] = BPF_CORE_READ(arm64, orig_x0);
    }
    if (BPF_CORE_READ(task, __state) & IS_STOPPED_OR_TRACED)
        cause->call = STOPPED_CALL;
}

/* Of the two ends, only the listener's has a name. */
static __always_inline void read_unix_name(struct wait_cause *cause, struct unix_sock *own)
{
    struct unix_sock *peer = (void *)BPF_CORE_READ(own, peer);
    struct unix_address *address = BPF_CORE_READ(peer, addr) ?: BPF_CORE_READ(own, addr);
    __u64 size = BPF_CORE_READ(address, len) - sizeof(__u16);

    if (!peer || size > UNIX_PATH_SIZE)
        return;
    bpf_probe_read_kernel(cause->path.names, size,
                          (void *)address + bpf_core_type_size(struct unix_address) +
                              sizeof(__u16));
    cause->path.size = size;
    cause->file = FILE_UNIX;
}

static __always_inline void read_peer(struct wait_cause *cause, struct socket *socket)
{
    struct sock *sock = BPF_CORE_READ(socket, sk);
    struct sock_common *common = (void *)sock;
    __u16 family = BPF_CORE_READ(common, skc_family), port = BPF_CORE_READ(common, skc_dport);

    cause->file = FILE_SOCKET;
    /* One that was accepted has inherited its listener's backlog. */
    cause->port = BPF_CORE_READ(sock, sk_max_ack_backlog) ? 0 : bpf_ntohs(port);
    if (family == FAMILY_UNIX && bpf_core_type_exists(struct unix_sock)) {
        read_unix_name(cause, (void *)sock);
    } else if (family == FAMILY_IPV4 && port) {
        cause->file = FILE_IPV4;
        bpf_core_read(cause->address, sizeof(__u32), &common->skc_daddr);
    } else if (family == FAMILY_IPV6 && port && bpf_core_field_exists(common->skc_v6_daddr)) {
        cause->file = FILE_IPV6;
        bpf_core_read(cause->address, sizeof(cause->address), &common->skc_v6_daddr);
    }
}

/* `files` is the address of the thread's struct files_struct. */
__noinline int read_file(struct wait_cause *cause, __u64 files, __u64 fd)
{
    struct fdtable *table = BPF_CORE_READ((struct files_struct *)files, fdt);
    struct file *file;
    __u16 type;

    if (!cause || fd >= BPF_CORE_READ(table, max_fds) ||
        bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd) || !file)
        return 0;
    type = BPF_CORE_READ(file, f_inode, i_mode) & TYPE_BITS;
    if (type == TYPE_SOCKET) {
        read_peer(cause, BPF_CORE_READ(file, private_data));
    } else if (type == TYPE_PIPE) {
        cause->file = FILE_PIPE;
    } else if (type && BPF_CORE_READ(file, f_inode, i_sb, s_magic) != ANON_INODE_FS_MAGIC) {
        cause->file = FILE_PATH;
        read_names(cause->path.names, &cause->path.size, &file->f_path);
    }
    return 0;
}

#endif
