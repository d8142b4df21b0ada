/* uthash, which by itself would end the program when it has no memory. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* After a HASH_ADD: whether there was memory for it. If not, the table is as it was. */
#define HASH_WAS_ADDED(item) ((item)->hh.tbl != NULL)

#endif
