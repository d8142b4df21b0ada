/* The identity and the path of a mapped file. */
#ifndef FILE_BPF_H
#define FILE_BPF_H

#include <linux/limits.h>
#include <linux/magic.h>

#include <vmtally/wakeup.h>

#include "kernel.bpf.h"
#include "monitor_records.h"

#define PATH_STEPS_LIMIT 256

#define VM_WRITE 0x2
#define VM_EXEC 0x4
#define VM_SHARED 0x8

struct super_block {
    __u32 s_dev;
    unsigned long s_magic;
} RELOCATED;

struct timespec64 {
    __s64 tv_sec;
    long tv_nsec;
} RELOCATED;

struct inode {
    unsigned short i_mode;
    struct super_block *i_sb;
    unsigned long i_ino;
    __u32 i_generation;
    __s64 i_size;
    /* A kernel has one of these three forms. */
    struct timespec64 i_ctime;
    struct timespec64 __i_ctime; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c) */
    __s64 i_ctime_sec;
    __u32 i_ctime_nsec;
} RELOCATED;

struct qstr {
    const unsigned char *name;
} RELOCATED;

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct super_block *d_sb;
} RELOCATED;

struct vfsmount {
    struct dentry *mnt_root;
} RELOCATED;

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
} RELOCATED;

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
} RELOCATED;

struct rb_root {
    struct rb_node *rb_node;
} RELOCATED;

struct rb_root_cached {
    struct rb_root rb_root;
} RELOCATED;

struct address_space {
    struct rb_root_cached i_mmap;
} RELOCATED;

struct file {
    struct path f_path;
    struct inode *f_inode;
    struct address_space *f_mapping;
    void *private_data;
} RELOCATED;

struct backing_file {
    struct path user_path;
} RELOCATED;

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    unsigned long vm_flags;
    unsigned long vm_pgoff;
    struct mm_struct *vm_mm;
    struct file *vm_file;
} RELOCATED;

/* For the tracepoint ma_write; NULL if it is of no file of the current process's.
 *
 * Every new mapping, by exec, the dynamic linker or dlopen(), is written to its process's maple
 * tree. No other tracepoint sees them all without slowing each system call or page fault. Other
 * trees hold other things, which do not point at the current process's memory. */
static __always_inline struct file *newly_mapped_file(struct vm_area_struct *area)
{
    struct file *file = area ? BPF_CORE_READ(area, vm_file) : NULL;
    struct mm_struct *memory = file ? BPF_CORE_READ(area, vm_mm) : NULL;
    struct task_struct *task = current_task();

    return memory && memory == BPF_CORE_READ(task, mm) ? file : NULL;
}

static __always_inline __u64 changed_ns(struct inode *inode)
{
    const __u64 second = 1000000000;

    if (bpf_core_field_exists(inode->i_ctime))
        return BPF_CORE_READ(inode, i_ctime.tv_sec) * second +
               BPF_CORE_READ(inode, i_ctime.tv_nsec);
    if (bpf_core_field_exists(inode->__i_ctime))
        return BPF_CORE_READ(inode, __i_ctime.tv_sec) * second +
               BPF_CORE_READ(inode, __i_ctime.tv_nsec);
    /* The top bit is a flag, which stat() sets. */
    return BPF_CORE_READ(inode, i_ctime_sec) * second +
           (BPF_CORE_READ(inode, i_ctime_nsec) & ~(1U << 31));
}

static __always_inline void read_version(struct file_version *version, struct file *file)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);

    version->id.address = (__u64)inode;
    version->id.number = BPF_CORE_READ(inode, i_ino);
    version->id.device = BPF_CORE_READ(inode, i_sb, s_dev);
    version->id.generation = BPF_CORE_READ(inode, i_generation);
    version->size = BPF_CORE_READ(inode, i_size);
    version->changed_ns = changed_ns(inode);
}

static __always_inline bool is_mapped(struct file *file)
{
    return BPF_CORE_READ(file, f_mapping, i_mmap.rb_root.rb_node);
}

static __always_inline bool is_agent(struct file *file)
{
    const char agent[] = VMT_AGENT_FILE;
    char name[sizeof(agent)] = {0};

    bpf_probe_read_kernel(name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
    for (unsigned i = 0; i < sizeof(agent); i++) {
        if (name[i] != agent[i])
            return false;
    }
    return true;
}

/* What is mapped from an overlay is a layer's file. From Linux 6.7 its own path is the layer's,
 * and the overlay's follows it. Other files are followed by no path into an overlay. */
static __always_inline struct path *visible_path(struct file *file)
{
    struct backing_file *backing = (void *)file;

    if (bpf_core_field_exists(backing->user_path) &&
        BPF_CORE_READ(backing, user_path.dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC)
        return &backing->user_path;
    return &file->f_path;
}

struct path_walk {
    struct mount *mount;
    struct dentry *dentry;
    char *names;
    __u32 *size;
};

static long step_up(__u32 step, struct path_walk *walk)
{
    struct mount *mount = walk->mount;
    struct dentry *dentry = walk->dentry;
    __u64 used = *walk->size;
    long size;

    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        walk->mount = BPF_CORE_READ(mount, mnt_parent);
        return walk->mount == mount;
    }
    if (used > PATH_NAMES_SIZE - (NAME_MAX + 1))
        return 1;
    size = bpf_probe_read_kernel_str(walk->names + used, NAME_MAX + 1,
                                     BPF_CORE_READ(dentry, d_name.name));
    if (size <= 0)
        return 1;
    *walk->size = used + size;
    walk->dentry = BPF_CORE_READ(dentry, d_parent);
    return walk->dentry == dentry;
}

/* From the root of the file's mount namespace. The collector checks where the names lead. */
static __always_inline void read_names(char names[PATH_NAMES_SIZE], __u32 *size, struct path *path)
{
    void *mounted = BPF_CORE_READ(path, mnt);
    struct path_walk walk = {mounted - bpf_core_field_offset(struct mount, mnt),
                             BPF_CORE_READ(path, dentry), names, size};

    *size = 0;
    bpf_loop(PATH_STEPS_LIMIT, step_up, &walk, 0);
}

static __always_inline bool is_named_python(struct task_struct *task)
{
    const union {
        char name[sizeof(__u64)];
        __u64 word;
    } python = {"python"};
    __u64 start = 0;

    bpf_probe_read_kernel(&start, sizeof("python") - 1,
                          BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
    return start == python.word;
}

#endif
