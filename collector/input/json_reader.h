/* Reads JSON a value at a time, without building a tree.
 *
 * Not jansson: it refuses counts of 2^63 and more, and lone surrogates, which
 * Python writes; and its tree is too slow for thousands of pair tables.
 *
 * After a fault, every function returns 0, false or "" and every loop ends, so a
 * caller checks once, at the end. */
#ifndef INPUT_JSON_READER_H
#define INPUT_JSON_READER_H

#include <stdbool.h>
#include <stdint.h>

#include "input/fault.h"

#define JSON_DEPTH_LIMIT 32
#define JSON_STRING_LIMIT (1 << 20)

/* A copy of a reader is a bookmark. */
struct json_reader {
    const char *at; /* in text that ends at its first NUL */
    size_t line;
    char *string;  /* JSON_STRING_LIMIT + 1 bytes: the latest string or member name */
    size_t length; /* of that string */
    struct fault *fault;
    unsigned depth;
    bool opened; /* nothing has been read since the opening bracket */
};

/* The first character of what comes next: 0 at the end, or after a fault. */
char json_peek(struct json_reader *reader);

/* for (json_open(reader, '{'); json_member(reader);)
 *     read or skip the value of the member reader->string */
void json_open(struct json_reader *reader, char bracket);
bool json_member(struct json_reader *reader);
bool json_item(struct json_reader *reader);

/* Overwrites reader->string. A NUL in it is spelled \x00. */
const char *json_string(struct json_reader *reader);

/* A whole number that fits in 64 bits; 1e3 and 1000.0 are, too. */
uint64_t json_count(struct json_reader *reader);
long double json_number(struct json_reader *reader);
bool json_boolean(struct json_reader *reader);

/* Reads a null if one comes next. */
bool json_null(struct json_reader *reader);

void json_skip(struct json_reader *reader);

#endif
