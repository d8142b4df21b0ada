/* What a row is about. */
#ifndef MODEL_KEY_H
#define MODEL_KEY_H

#include <stdint.h>

/* The KEYS of --by, as bits, in the order in which they are shown. */
enum by {
    BY_PROCESS = 1 << 0,
    BY_CGROUP = 1 << 1,
    BY_SCRIPT = 1 << 2,
    BY_REGION = 1 << 3,
    BY_FUNCTION = 1 << 4,
    BY_LINE = 1 << 5,
    BY_DETAIL = 1 << 6,
};
#define BY_LAST BY_DETAIL
#define BY_PLACE (BY_FUNCTION | BY_LINE)
#define BY_FINE (BY_PLACE | BY_DETAIL) /* the keys that only a counter with a place has */

/* Only the fields that `by` names count, and NULL is taken as "". A row may have
 * fewer keys than its result: an opcode count has a process but no function. */
struct key {
    unsigned by;
    uint32_t pid;
    const char *cgroup;
    const char *script;
    const char *region;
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
#define BY_NAMES_SIZE 64
char *by_names(char buffer[BY_NAMES_SIZE], unsigned by);

/* The keys to which rows with these keys can be regrouped. */
unsigned by_reachable(unsigned by);

/* A total order on the keys of a result's rows. */
int key_compare(const struct key *a, const struct key *b);

/* The line that a place is shown at: its own, or its function's first. 0 if unknown. */
int32_t key_line(const struct key *key);

/* A key as the named fields that JSON, CSV and Prometheus show. */
struct key_field {
    const char *name;
    unsigned by; /* a key has the field if it has any of these bits */
    enum { KEY_TEXT, KEY_NUMBER } type;
    unsigned offset;
};
#define KEY_FIELDS 9
extern const struct key_field key_fields[KEY_FIELDS];

const char *key_text(const struct key *key, const struct key_field *field);
int32_t key_number(const struct key *key, const struct key_field *field);
void key_set_text(struct key *key, const struct key_field *field, const char *text);
void key_set_number(struct key *key, const struct key_field *field, int32_t number);

#endif
