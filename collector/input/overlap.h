/* Notices inputs that hold the same events twice: by their windows, or by their files where
 * they have none. A process that counts itself and also dumps statistics as a pystats build does
 * leaves both vmtally-PID-*.json and vmtally-PID-*.txt. */
#ifndef INPUT_OVERLAP_H
#define INPUT_OVERLAP_H

#include <sys/stat.h>

#include "base/interner.h"
#include "model/result.h"

/* Starts as all zeros. */
struct overlap {
    struct interner results, dumps; /* paths, up to the end of the PID */
    struct interner files;          /* devices and inodes */
    bool has_repeat;
};

void overlap_note(struct overlap *overlap, const char *path, const struct stat *status);

/* Makes the sum of those inputs inexact if any overlap. */
void overlap_report(const struct overlap *overlap, struct result *sum);

void overlap_clear(struct overlap *overlap);

#endif
