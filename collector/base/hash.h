/* uthash, which ends the collector as our own allocator does. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/memory.h"

#define uthash_fatal(message) memory_exhausted()
#include <uthash.h>

#endif
