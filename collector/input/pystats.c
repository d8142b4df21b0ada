/* The two syntaxes in which pystats' keys and values come. */
#include "input/pystats.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "input/pystats_keys.h"
#include "input/values.h"
#include "model/pystats.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

bool pystats_is_dump(const char *text)
{
    static const char *const starts[] = {"opcode[", "Calls to ", "Object ", "GC[", "Rare event ("};

    text += strspn(text, BLANKS LINE_ENDS);
    for (size_t i = 0; i < ARRAY_LENGTH(starts); i++) {
        if (text_starts_with(text, starts[i]))
            return true;
    }
    return false;
}

/* Reads "key : value" from a line that is not blank, and leaves the key in `key`. */
static void read_line(const char *line, const char *end, size_t number, char key[VMT_NAME_LIMIT],
                      struct pystats_keys *keys)
{
    const char *colon = memchr(line, ':', end - line);
    const char *digits = colon ? colon + 1 + strspn(colon + 1, BLANKS) : end;
    size_t length = colon ? (size_t)(colon - line) : 0;
    uint64_t value;
    const char *rest = text_parse_count(digits, &value);

    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    if (rest && rest + strspn(rest, BLANKS) == end && length > 0 && length < VMT_NAME_LIMIT) {
        *(char *)mempcpy(key, line, length) = '\0';
        pystats_keys_add(keys, key, value);
    } else if (!rest && *digits >= '0' && *digits <= '9') {
        fault_set(keys->fault, number, "overflow: the count does not fit in 64 bits");
    } else if (!*end && digits == end) {
        fault_set(keys->fault, number, "the dump is truncated: it ends within a line");
    } else {
        fault_set(keys->fault, number, "expected 'key: count', found '%.*s'",
                  end - line > 80 ? 80 : (int)(end - line), line);
    }
}

static const char *next_line(const char *end)
{
    return text_starts_with(end, "\r\n") ? end + 2 : end + (*end != '\0');
}

static bool is_last_key(const char *key)
{
    return strcmp(key, PYSTATS_LAST_KEY) == 0 || strcmp(key, PYSTATS_END_KEY) == 0;
}

void pystats_read_dump(const char *text, struct result *result, struct fault *fault)
{
    struct pystats_keys keys = pystats_keys_start(result, fault);
    char key[VMT_NAME_LIMIT] = "";
    uint64_t starts = 0;
    size_t number = 0;

    /* Dumps that were printed to one stream follow each other. */
    for (const char *end; *text && !fault->error; text = next_line(end)) {
        text += strspn(text, BLANKS);
        end = text + strcspn(text, LINE_ENDS);
        number++;
        if (text == end)
            continue;
        read_line(text, end, number, key, &keys);
        starts += strcmp(key, "opcode[BINARY_SLICE].specializable") == 0;
        result->processes += is_last_key(key);
    }
    if (!result->processes || result->processes < starts)
        fault_set(fault, number, "the dump is truncated: it lacks its last line, '%s'",
                  PYSTATS_LAST_KEY);
    pystats_keys_finish(&keys);
}

void pystats_read_summary(struct json_reader *reader, struct result *result)
{
    struct pystats_keys keys = pystats_keys_start(result, reader->fault);

    for (json_open(reader, '{'); json_member(reader);) {
        char next = json_peek(reader);
        bool is_count = !strchr("{[\"tfn", next) || pystats_is_dump(reader->string);

        if (strcmp(reader->string, "__nfiles__") == 0)
            result->processes = json_count(reader);
        else if (strcmp(reader->string, "metadata") == 0 && next == '{')
            values_read_labels(reader, result);
        else if (strcmp(reader->string, "_defines") == 0 && next == '{')
            failure_kinds_read(reader, &keys.kinds);
        else if (!is_count || reader->string[0] == '_' || reader->length >= VMT_NAME_LIMIT)
            json_skip(reader);
        else
            pystats_keys_add(&keys, reader->string, json_count(reader));
    }
    pystats_keys_finish(&keys);
}
