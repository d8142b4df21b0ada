/* Names come from the watched program and from files, so they may hold anything. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <vmtally/json.h>

bool text_is_valid(const char *text);

/* A copy that is valid UTF-8: a stray byte is spelled \xNN and a lone surrogate
 * \uNNNN, as Python's "backslashreplace" would. */
char *text_valid_copy(const char *text);

/* As text_valid_copy(), and control and text-direction characters are spelled
 * out too, so the copy is one line that cannot steer a terminal. */
char *text_printable_copy(const char *text);
void text_put_printable(FILE *out, const char *text);

/* The same without allocating, into room for TEXT_SPELLED_SIZE(strlen(text)) bytes. */
#define TEXT_SPELLED_SIZE(length) (4 * (length) + 7)
char *text_printable_into(char *room, const char *text);

/* Printable text with each character of `special` passed to `escape`. */
void text_put_escaped(FILE *out, const char *text, const char *special,
                      void (*escape)(FILE *out, char character));

/* Cuts text of more than `limit` bytes between two characters, and ends it with "...". */
void text_shorten(char *text, size_t limit);

/* "1,234,567". Returns `buffer`. */
#define TEXT_COUNT_SIZE 27
char *text_count(char buffer[TEXT_COUNT_SIZE], uint64_t count);

/* Reads the digits at the start of `text`. Returns their end, or NULL if there
 * are none or they do not fit. */
const char *text_parse_count(const char *text, uint64_t *count);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether the glob fits the path, or its end after a slash. A star crosses slashes. */
bool text_path_matches(const char *glob, const char *path);

#endif
