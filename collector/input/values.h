/* Values that occur in more than one place of our JSON inputs. */
#ifndef INPUT_VALUES_H
#define INPUT_VALUES_H

#include "input/json_reader.h"
#include "model/result.h"

/* Reads a string into `*copy`, which the caller frees. Null is taken as "", and in the next as 0.
 */
const char *values_keep_string(struct json_reader *reader, char **copy);
int32_t values_key_number(struct json_reader *reader);

/* Refuses a list that has grown past STRINGS_LIMIT. */
void values_check_length(struct json_reader *reader, size_t count);

/* A string, number or boolean becomes a label's text; other members are passed over. */
void values_read_labels(struct json_reader *reader, struct result *result);

#endif
