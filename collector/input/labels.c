#include "input/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "input/values.h"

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

void labels_read(struct json_reader *reader, struct result *result)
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
