/* The two kinds of uprobe link, straight from the system calls: libbpf 1.1 has no
 * multi-uprobes. Silent; each returns a descriptor or a negative errno. */
#ifndef ATTACH_LINKS_H
#define ATTACH_LINKS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "attach/probe_list.h"

#define LINK_UPROBE_MULTI 48 /* BPF_TRACE_UPROBE_MULTI, from Linux 6.6 */

int link_multi(int program, const struct probe_list *list, pid_t pid);
int link_perf(int program, const struct probe_list *list, unsigned index, pid_t pid);

/* A BPF file system that is mounted nowhere, so that it and its pins go with the descriptor. As for
 * any, the kernel looks for its module bpf_preload. */
int link_pins_open(void);
uint32_t link_pin(int link, int pins); /* returns the link's ID, or 0 */
bool link_exists(uint32_t id);         /* until the kernel begins to remove its probes */

bool link_multi_works(void);
bool link_perf_works(void);

#endif
