/* Links from probes to BPF programs. Arguments sit in fixed registers, so these are
 * plain uprobes with a semaphore, and need neither kprobes nor tracefs. */
#ifndef ATTACH_UPROBES_H
#define ATTACH_UPROBES_H

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <sys/types.h>

#include "attach/probe_list.h"

struct uprobes;

/* Tries the kernel to choose a kind of link; `per_process` if links will name a PID.
 */
struct uprobes *uprobes_new(bool per_process);

/* Tells the user if links that name a PID cannot spare its forks. Call it once attached. */
void uprobes_mention_forks(const struct uprobes *uprobes);

/* Whether the kernel has multi-uprobe links that we can use, with our privileges. */
bool uprobes_kernel_has_multi(void);

/* Call it for each SEC("uprobe") program before its object is loaded. */
void uprobes_prepare(const struct uprobes *uprobes, struct bpf_program *program);

/* In one process, or in all if `pid` is 0. Reports its own failure, but for -ESRCH. */
int uprobes_attach(struct uprobes *uprobes, const struct bpf_program *program,
                   const struct probe_list *list, pid_t pid);

void uprobes_detach(struct uprobes *uprobes, const struct binary *binary);

/* Closes the links, all at once. That can take a second: write results first. It is quick if the
 * probes `are_idle`: no process obeys them, so it is no matter if they stay a moment longer. */
void uprobes_free(struct uprobes *uprobes, bool are_idle);

#endif
