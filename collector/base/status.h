/* How vmtally exits. */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_WORSE = 3,             /* diff --fail-over */
    STATUS_FAILED_WRAPPING = 125, /* instead of 1, where a COMMAND's own status is passed on */
};

#endif
