#include "input/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static int read_label(struct json_reader *reader, const char *name, struct strings *labels)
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
        return 0;
    char *label = memory_printf("%s=%.*s", name, (int)length, value);
    int err = strings_append(labels, label);
    free(label);
    return err;
}

void labels_read(struct json_reader *reader, struct result *result)
{
    struct strings labels = {0};

    for (json_open(reader, '{'); json_member(reader);) {
        char *name = memory_strdup(reader->string);

        fault_check(reader->fault, read_label(reader, name, &labels));
        free(name);
    }
    fault_check(reader->fault, strings_insert_named(&result->labels, &labels));
    strings_clear(&labels);
}
