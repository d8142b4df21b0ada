/* Random numbers for choosing samples, which need not differ between runs. arc4random() would take
 * glibc 2.36, and so keep the wheel off Ubuntu 22.04 and RHEL 9. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>
#include <stdlib.h>

static inline uint32_t random_below(uint32_t limit)
{
    return (uint32_t)((uint64_t)random() * limit >> 31);
}

#endif
