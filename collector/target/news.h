/* What BPF tells us of the targets, so that probes can follow them: each file that they map as
 * code, whether by exec, as a needed library or through dlopen(). See news_record.h. Silent. */
#ifndef TARGET_NEWS_H
#define TARGET_NEWS_H

#include <stdbool.h>
#include <stdint.h>

#include "filter.h"
#include "news_record.h"
#include "target/options.h"

struct news;

/* `path` is the file's, from the root of its mount namespace; NULL if there is no file. */
typedef void news_visitor(const struct news_record *record, const char *path, void *context);

/* NULL unless the kernel has just told us of a mapping that we made to try it. */
struct news *news_open(const struct target_options *options, news_visitor *visit, void *context);
void news_close(struct news *news);

/* There is no news of anyone until this is filled in. */
struct filter *news_filter(struct news *news);

int news_fd(const struct news *news); /* readable when there is some */

/* Visits the records since the last call. False if some were lost. */
bool news_read(struct news *news);

/* What the kernel knows of the file that `fd` reads. Returns 0 or a negative errno. */
int news_ask(struct news *news, int fd, struct file_question *answer);

/* Has the next such load told of again. Returns whether one had been. */
bool news_forget(struct news *news, const struct load_key *key);

/* The path that read_names() has read in BPF. It lies within `path`. */
const char *news_join_names(const char *names, size_t size, char path[NEWS_NAMES_SIZE + 1]);

/* The name of a cgroup that was removed lately. */
bool news_removed_cgroup(const struct news *news, uint64_t id, char name[CGROUP_NAME_SIZE]);

#endif
