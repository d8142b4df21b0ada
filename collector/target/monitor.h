/* What BPF tells us of the targets, so that probes can follow them: each file that they map as
 * code, whether by exec, as a needed library or through dlopen(). See monitor_records.h. Silent. */
#ifndef TARGET_MONITOR_H
#define TARGET_MONITOR_H

#include <stdbool.h>
#include <stdint.h>

#include "filter.h"
#include "monitor_records.h"
#include "target/options.h"

struct monitor;

/* `path` is the file's, from the root of its mount namespace; NULL if there is no file. */
typedef void monitor_visitor(const struct monitor_record *record, const char *path, void *context);

/* NULL unless the kernel has just told us of a mapping that we made to try it. */
struct monitor *monitor_open(const struct target_options *options, monitor_visitor *visit,
                             void *context);
void monitor_close(struct monitor *monitor);

/* Nobody is reported until this is filled in. */
struct filter *monitor_filter(struct monitor *monitor);

int monitor_fd(const struct monitor *monitor); /* readable when there is some */

/* Visits the records since the last call. False if some were lost. */
bool monitor_read(struct monitor *monitor);

/* What the kernel knows of the file that `fd` reads. Returns 0 or a negative errno. */
int monitor_ask(struct monitor *monitor, int fd, struct file_question *answer);

/* Has the next such load told of again. Returns whether one had been. */
bool monitor_forget(struct monitor *monitor, const struct load_key *key);

/* The path that read_names() has read in BPF. It lies within `path`. */
const char *monitor_join_names(const char *names, size_t size, char path[PATH_NAMES_SIZE + 1]);

/* The name of a cgroup that was removed lately. */
bool monitor_removed_cgroup(const struct monitor *monitor, uint64_t id,
                            char name[CGROUP_NAME_SIZE]);

#endif
