/* What a row is about. */
#ifndef MODEL_KEY_H
#define MODEL_KEY_H

#include <stdint.h>

#include "model/stack.h"

/* The KEYS of --by, as bits, in the order in which they are shown. */
enum by {
    BY_PROCESS = 1 << 0,
    BY_THREAD = 1 << 1,
    BY_CGROUP = 1 << 2,
    BY_SCRIPT = 1 << 3,
    BY_REGION = 1 << 4,
    BY_STACK = 1 << 5,
    BY_FUNCTION = 1 << 6,
    BY_LINE = 1 << 7,
    BY_DETAIL = 1 << 8,
};
#define BY_LAST BY_DETAIL
#define BY_PLACE (BY_FUNCTION | BY_LINE)
#define BY_CODE (BY_STACK | BY_PLACE) /* a row with any of these has a file and a function */
#define BY_FINE (BY_CODE | BY_DETAIL) /* the keys that only a counter with a place has */

/* Only the fields that `by` names count, and NULL is taken as "". A row may have
 * fewer keys than its result: an opcode count has a process but no function.
 *
 * A stack may be of any table, since a result copies it. Its stack_place() stands in for the
 * key's file, function and lines. A NULL stack takes away BY_STACK and BY_PLACE. */
struct key {
    unsigned by;
    uint32_t pid;
    uint32_t tid;       /* BY_THREAD */
    const char *thread; /* BY_THREAD: its name, if known */
    const char *cgroup;
    const char *script;
    const char *region;
    const struct stack *stack;
    const char *file;     /* BY_FUNCTION or BY_LINE */
    const char *function; /* BY_FUNCTION or BY_LINE */
    int32_t first_line;   /* BY_FUNCTION; give it with BY_LINE too, so that rows can regroup */
    int32_t line;
    const char *detail;
};

/* The name of one bit, and the bit of one name or 0. */
const char *by_name(unsigned bit);
unsigned by_from_name(const char *name);

/* "script, line". Returns `buffer`. */
#define BY_NAMES_SIZE 96
char *by_names(char buffer[BY_NAMES_SIZE], unsigned by);

/* The keys to which rows with these keys can be regrouped. */
unsigned by_reachable(unsigned by);

static inline struct key key_of_region(const char *region)
{
    return (struct key){.by = BY_REGION, .region = region};
}

/* The key's function alone, wherever in its file that starts. */
static inline struct key key_of_function(const struct key *key)
{
    return (struct key){.by = BY_FUNCTION, .file = key->file, .function = key->function};
}

/* Sets the file, function and lines. */
void key_set_frame(struct key *key, const struct stack_frame *frame);

/* A total order on the keys of a result's rows. */
int key_compare(const struct key *a, const struct key *b);

/* The line that a place is shown at: its own, or its function's first. 0 if unknown. */
int32_t key_line(const struct key *key);

/* A key as the named fields that JSON, CSV and Prometheus show. */
struct key_field {
    const char *name;
    unsigned by; /* a key has the field if it has any of these bits */
    enum { KEY_TEXT, KEY_NUMBER, KEY_STACK } type;
    unsigned offset;
};
#define KEY_FIELDS 12
extern const struct key_field key_fields[KEY_FIELDS];

const char *key_text(const struct key *key, const struct key_field *field);
int32_t key_number(const struct key *key, const struct key_field *field);
void key_set_text(struct key *key, const struct key_field *field, const char *text);
void key_set_number(struct key *key, const struct key_field *field, int32_t number);

#endif
