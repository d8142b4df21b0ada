#include "input/json_reader.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <vmtally/utf8.h>

#include "base/text.h"

#define NUMBER_CHARACTERS "0123456789+-.eE"
#define NUMBER_LIMIT 64 /* characters */

static void cut_short(struct json_reader *reader)
{
    fault_set(reader->fault, reader->line, "the file is truncated: its JSON ends too early");
}

static void expected(struct json_reader *reader, const char *what)
{
    size_t length = strcspn(reader->at, ",:]} \t\r\n");

    if (!reader->at[length])
        cut_short(reader);
    fault_set(reader->fault, reader->line, "expected %s, found '%.*s'", what,
              length > 24 ? 24 : (int)length + !length, reader->at);
}

static inline char peek(struct json_reader *reader)
{
    const char *at = reader->at;

    if (reader->fault->error)
        return '\0';
    if (*at > ' ')
        return *at;
    for (; *at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'; at++)
        reader->line += *at == '\n';
    reader->at = at;
    return *at;
}

char json_peek(struct json_reader *reader)
{
    return peek(reader);
}

static inline bool take(struct json_reader *reader, char character)
{
    bool found = peek(reader) == character;

    reader->at += found;
    return found;
}

static bool take_word(struct json_reader *reader, const char *word)
{
    bool found = json_peek(reader) && text_starts_with(reader->at, word);

    if (found)
        reader->at += strlen(word);
    return found;
}

void json_open(struct json_reader *reader, char bracket)
{
    if (!take(reader, bracket))
        expected(reader, bracket == '{' ? "an object" : "a list");
    else if (++reader->depth > JSON_DEPTH_LIMIT)
        fault_set(reader->fault, reader->line, "nested deeper than the limit of %d levels",
                  JSON_DEPTH_LIMIT);
    reader->opened = true;
}

static bool has_more(struct json_reader *reader, char closing)
{
    bool first = reader->opened;

    reader->opened = false;
    if (take(reader, closing)) {
        reader->depth--;
        return false;
    }
    if (!first && !take(reader, ','))
        expected(reader, closing == '}' ? "',' or '}'" : "',' or ']'");
    return !reader->fault->error;
}

bool json_item(struct json_reader *reader)
{
    return has_more(reader, ']');
}

bool json_member(struct json_reader *reader)
{
    if (!has_more(reader, '}'))
        return false;
    json_string(reader);
    if (!take(reader, ':'))
        expected(reader, "':'");
    return !reader->fault->error;
}

/* The code unit of a \uNNNN at `at`, or -1. */
static long code_unit(const char *at)
{
    char digits[5] = "";

    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    for (size_t i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)at[2 + i]))
            return -1;
        digits[i] = at[2 + i];
    }
    return strtol(digits, NULL, 16);
}

/* A lone surrogate is encoded like any other code, and the model spells it out. */
static size_t encode(long code, char to[4])
{
    if (code)
        return vmt_utf8_encode((uint32_t)code, to);
    memcpy(to, "\\x00", 4);
    return 4;
}

static size_t take_escape(struct json_reader *reader, char to[4])
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = reader->at[1] ? strchr(letters, reader->at[1]) : NULL;
    long code = code_unit(reader->at);

    if (letter) {
        reader->at += 2;
        to[0] = meanings[letter - letters];
        return 1;
    }
    if (code < 0) {
        expected(reader, "an escape such as \\n or \\u00e9");
        return 0;
    }
    reader->at += 6;

    long low = code >= 0xd800 && code < 0xdc00 ? code_unit(reader->at) : -1;
    if (low >= 0xdc00 && low < 0xe000) {
        code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        reader->at += 6;
    }
    return encode(code, to);
}

static void append(struct json_reader *reader, size_t *used, const char *bytes, size_t size)
{
    if (size > JSON_STRING_LIMIT - *used) {
        fault_set(reader->fault, reader->line, "a string is longer than the limit of %d MiB",
                  JSON_STRING_LIMIT >> 20);
        return;
    }
    memcpy(reader->string + *used, bytes, size);
    *used += size;
}

const char *json_string(struct json_reader *reader)
{
    size_t used = 0;

    if (!take(reader, '"'))
        expected(reader, "a string");
    while (!reader->fault->error) {
        size_t plain = strcspn(reader->at, "\"\\\n");
        char escaped[4];

        append(reader, &used, reader->at, plain);
        reader->at += plain;
        if (*reader->at == '"') {
            reader->at++;
            break;
        }
        if (*reader->at == '\\')
            append(reader, &used, escaped, take_escape(reader, escaped));
        else if (reader->at[strspn(reader->at, "\n")])
            fault_set(reader->fault, reader->line, "a string lacks its closing quote");
        else
            cut_short(reader);
    }
    reader->length = reader->fault->error ? 0 : used;
    reader->string[reader->length] = '\0';
    return reader->string;
}

long double json_number(struct json_reader *reader)
{
    char text[NUMBER_LIMIT + 1] = "";
    size_t length = json_peek(reader) ? strspn(reader->at, NUMBER_CHARACTERS) : 0;
    char *end;

    if (length <= NUMBER_LIMIT)
        memcpy(text, reader->at, length);

    long double value = strtold(text, &end);
    if (end == text || *end || text[0] == '+' || text[0] == '.') {
        expected(reader, "a number");
        return 0;
    }
    reader->at += length;
    return value;
}

uint64_t json_count(struct json_reader *reader)
{
    uint64_t count = 0;
    const char *end = peek(reader) ? text_parse_count(reader->at, &count) : NULL;

    if (end && *end != '.' && *end != 'e' && *end != 'E') {
        reader->at = end;
        return count;
    }

    const char *start = reader->at;
    long double value = json_number(reader);
    if (!reader->at[0])
        cut_short(reader);
    if (value >= 0x1p64L)
        fault_set(reader->fault, reader->line, "overflow: %.*s does not fit in 64 bits",
                  (int)(reader->at - start), start);
    if (value < 0 || value != floorl(value))
        fault_set(reader->fault, reader->line, "expected a whole number, 0 or more, found %.*s",
                  (int)(reader->at - start), start);
    return reader->fault->error ? 0 : (uint64_t)value;
}

bool json_boolean(struct json_reader *reader)
{
    if (take_word(reader, "true"))
        return true;
    if (!take_word(reader, "false"))
        expected(reader, "true or false");
    return false;
}

bool json_null(struct json_reader *reader)
{
    return take_word(reader, "null");
}

void json_skip(struct json_reader *reader)
{
    switch (json_peek(reader)) {
    case '{':
        for (json_open(reader, '{'); json_member(reader);)
            json_skip(reader);
        break;
    case '[':
        for (json_open(reader, '['); json_item(reader);)
            json_skip(reader);
        break;
    case '"':
        json_string(reader);
        break;
    case '-':
    case '0' ... '9':
        reader->at += strspn(reader->at, NUMBER_CHARACTERS);
        break;
    default:
        if (!json_null(reader) && !take_word(reader, "true") && !take_word(reader, "false"))
            expected(reader, "a JSON value");
    }
}
