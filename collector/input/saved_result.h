/* Reading our own JSON result. */
#ifndef INPUT_SAVED_RESULT_H
#define INPUT_SAVED_RESULT_H

#include "input/json_reader.h"
#include "model/result.h"

/* Reads an object of format 1 or 2 into an empty result. Its members may come in any order,
 * and unknown ones are skipped, since a later release may add some. */
void saved_result_read(struct json_reader *reader, struct result *result);

#endif
