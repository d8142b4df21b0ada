/* Values that both the rows and the frames of a saved result have. Each may be null. */
#ifndef INPUT_VALUES_H
#define INPUT_VALUES_H

#include "input/json_reader.h"

/* Reads a string into `*copy`, which the caller frees. */
const char *values_keep_string(struct json_reader *reader, char **copy);

int32_t values_key_number(struct json_reader *reader);

/* Refuses a list that has grown past STRINGS_LIMIT. */
void values_check_length(struct json_reader *reader, size_t count);

#endif
