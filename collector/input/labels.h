/* Labels from a JSON object. */
#ifndef INPUT_LABELS_H
#define INPUT_LABELS_H

#include "input/json_reader.h"
#include "model/result.h"

/* A string, number or boolean becomes a label's text; other members are passed over. */
void labels_read(struct json_reader *reader, struct result *result);

#endif
