#include "input/values.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/strings.h"

const char *values_keep_string(struct json_reader *reader, char **copy)
{
    free(*copy);
    *copy = memory_strdup(json_null(reader) ? "" : json_string(reader));
    return *copy;
}

int32_t values_key_number(struct json_reader *reader)
{
    long double number = json_null(reader) ? 0 : json_number(reader);

    if (number >= INT32_MIN && number <= INT32_MAX && number == floorl(number))
        return (int32_t)number;
    fault_set(reader->fault, reader->line, "a pid, tid or line must be a whole number of 32 bits");
    return 0;
}

void values_check_length(struct json_reader *reader, size_t count)
{
    if (count > STRINGS_LIMIT)
        fault_check(reader->fault, -E2BIG);
}

static void read_label(struct json_reader *reader, const char *name, struct strings *labels)
{
    char first = json_peek(reader);
    const char *value = reader->at;
    size_t length;

    if (first == '"') {
        value = json_string(reader);
        length = reader->length;
    } else {
        json_skip(reader);
        length = reader->at - value;
    }
    if (reader->fault->error || first == '{' || first == '[' || first == 'n')
        return;
    char *label = memory_printf("%s=%.*s", name, (int)length, value);

    strings_append(labels, label);
    free(label);
}

void values_read_labels(struct json_reader *reader, struct result *result)
{
    struct strings labels = {0};

    for (json_open(reader, '{'); json_member(reader);) {
        char *name = memory_strdup(reader->string);

        read_label(reader, name, &labels);
        values_check_length(reader, labels.count);
        free(name);
    }
    strings_insert_named(&result->labels, &labels);
    strings_clear(&labels);
}
