/* The process's end of the spool: see vmtally/spool.h. One thread at a time may use it. After
 * vmt_spool_open(), all of it is safe in a signal handler. Any function may change errno. */
#ifndef RUNTIME_SPOOL_H
#define RUNTIME_SPOOL_H

#include <stdint.h>

#include <vmtally/spool.h>

/* NULL unless a collector without BPF has started the process's tree, and is still there. Call it
 * as the binary is loaded, when the loader has just made much the same system calls. */
const struct vmt_spool *vmt_spool_open(void);
void vmt_spool_close(void);

bool vmt_spool_is_read(void);

/* These two return false if there is no free slot, at once or with `wait` after a few seconds in
 * which the collector has freed none. `label` has the nonce, the serial and the page's number. */
bool vmt_spool_post(struct vmt_spool_slot label, const void *page, bool wait);
/* It fills in the process and its binary, and wakes the collector. */
bool vmt_spool_notify(struct vmt_spool_slot label, struct vmt_spool_notice *notice, bool wait);

void vmt_spool_note_loss(void);

/* For a forked child. If the fork has `interrupted` a post, the child leaves the spool. */
void vmt_spool_after_fork(bool interrupted);

#endif
