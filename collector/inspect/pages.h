/* The reader's copies of a process's memory. A look reads each page once. */
#ifndef INSPECT_PAGES_H
#define INSPECT_PAGES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

void pages_begin(pid_t pid);
bool pages_were_denied(void); /* in this look */

/* Fills with zeros if it cannot read all. */
bool pages_read(void *into, size_t size, uint64_t address);

/* A few pages can be watched, for the rest of the look or until they are forgotten. This reads the
 * page anew if it adds it, and says whether it has. */
bool pages_watch(uint64_t address);
void pages_forget_watched(void);

/* Reads them again, in the order of their adding, and as nearly at one moment as can be. */
void pages_renew_watched(void);

#endif
