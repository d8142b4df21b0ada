/* Adding up saved results from files and folders. */
#ifndef INPUT_INPUT_H
#define INPUT_INPUT_H

#include "model/result.h"

#define INPUT_SIZE_LIMIT (256 << 20) /* bytes of one file */
#define INPUT_DEPTH_LIMIT 16         /* folders within folders */

/* Each path is a file, a folder or "-" for stdin; there is at least one. Reports
 * the first input that is refused, and returns 0 or a negative errno. */
int input_load(char *const *paths, size_t count, struct result **sum);

#endif
