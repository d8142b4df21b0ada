/* memory.live_bytes, from the records of what each place holds. */
#ifndef LAYOUT_HELD_H
#define LAYOUT_HELD_H

#include "layout/decoding.h"

/* Adds to `rows` what each place holds more than `before`, which may be NULL. Returns as
 * result_add(). */
int held_between(const struct decoding *decoding, const struct snapshot *before,
                 const struct snapshot *now, struct result *rows);

#endif
