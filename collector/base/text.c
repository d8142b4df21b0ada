#include "base/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The longest spelling, \uNNNN, and its NUL. No byte grows more than fourfold. */
#define SPELLING_SIZE 7

struct character {
    uint32_t code; /* the byte itself if it is stray */
    unsigned size;
    bool stray;
};

/* Lets surrogates through, so that they can be spelled as Python spells them. */
static struct character decode(const char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    struct character single = {bytes[0], 1, bytes[0] >= 0x80};

    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return single;

    unsigned size = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7f >> size);
    for (unsigned i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return single;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code < least[size] || code > 0x10ffff ? single : (struct character){code, size, false};
}

static bool is_invalid(struct character c)
{
    return c.stray || (c.code >= 0xd800 && c.code <= 0xdfff);
}

static bool is_unprintable(struct character c)
{
    bool control = c.code < 0x20 || (c.code >= 0x7f && c.code < 0xa0);
    bool breaks_or_turns =
        (c.code >= 0x2028 && c.code <= 0x202e) || (c.code >= 0x2066 && c.code <= 0x2069);

    return is_invalid(c) || control || breaks_or_turns;
}

static char *spell(char *to, struct character c)
{
    if (c.size == 1)
        snprintf(to, SPELLING_SIZE, "\\x%02x", (uint8_t)c.code);
    else
        snprintf(to, SPELLING_SIZE, "\\u%04x", (uint16_t)c.code);
    return to;
}

static bool has_any(const char *text, bool (*unwanted)(struct character))
{
    for (struct character c; *text; text += c.size) {
        c = decode(text);
        if (unwanted(c))
            return true;
    }
    return false;
}

static char *spell_into(char *room, const char *text, bool (*unwanted)(struct character))
{
    char *end = room;

    for (struct character c; *text; text += c.size) {
        c = decode(text);
        end = unwanted(c) ? strchr(spell(end, c), '\0') : mempcpy(end, text, c.size);
    }
    *end = '\0';
    return room;
}

static char *copy_spelling(const char *text, bool (*unwanted)(struct character))
{
    if (!has_any(text, unwanted))
        return memory_strdup(text);
    return spell_into(memory_alloc(TEXT_SPELLED_SIZE(strlen(text)), 1), text, unwanted);
}

char *text_printable_into(char *room, const char *text)
{
    return spell_into(room, text, is_unprintable);
}

bool text_is_valid(const char *text)
{
    return !has_any(text, is_invalid);
}

char *text_valid_copy(const char *text)
{
    return copy_spelling(text, is_invalid);
}

char *text_printable_copy(const char *text)
{
    return copy_spelling(text, is_unprintable);
}

void text_put_escaped(FILE *out, const char *text, const char *special,
                      void (*escape)(FILE *out, char character))
{
    for (struct character c; *text; text += c.size) {
        char shown[SPELLING_SIZE] = "";

        c = decode(text);
        if (is_unprintable(c))
            spell(shown, c);
        else
            memcpy(shown, text, c.size);
        for (const char *at = shown; *at; at++) {
            if (strchr(special, *at))
                escape(out, *at);
            else
                putc(*at, out);
        }
    }
}

static void put_plain(FILE *out, char character)
{
    putc(character, out);
}

void text_put_printable(FILE *out, const char *text)
{
    text_put_escaped(out, text, "", put_plain);
}

void text_put_json_part(FILE *out, const char *text, size_t length)
{
    const char *end = text + length;
    char spelling[SPELLING_SIZE];

    for (struct character c; text < end; text += c.size) {
        c = decode(text);
        if (is_invalid(c))
            fprintf(out, "\\%s", spell(spelling, c));
        else if (is_unprintable(c))
            fprintf(out, "\\u%04" PRIx32, c.code);
        else if (c.code == '"' || c.code == '\\')
            fprintf(out, "\\%c", *text);
        else
            fwrite_unlocked(text, 1, c.size, out);
    }
}

void text_put_json(FILE *out, const char *text)
{
    putc('"', out);
    text_put_json_part(out, text, strlen(text));
    putc('"', out);
}

void text_shorten(char *text, size_t limit)
{
    static const char mark[] = "...";
    size_t kept = limit - strlen(mark);

    if (strlen(text) <= limit)
        return;
    while (kept > 0 && (text[kept] & 0xc0) == 0x80)
        kept--;
    memcpy(text + kept, mark, sizeof(mark));
}

char *text_count(char buffer[TEXT_COUNT_SIZE], uint64_t count)
{
    char digits[TEXT_COUNT_SIZE];
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    char *end = buffer;

    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    *end = '\0';
    return buffer;
}

const char *text_parse_count(const char *text, uint64_t *count)
{
    const char *at = text;
    uint64_t value = 0;

    for (; *at >= '0' && *at <= '9'; at++) {
        unsigned digit = *at - '0';

        if (value >= UINT64_MAX / 10 && value > (UINT64_MAX - digit) / 10)
            return NULL;
        value = 10 * value + digit;
    }
    *count = value;
    return at == text ? NULL : at;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_path_matches(const char *glob, const char *path)
{
    for (const char *tail = path; fnmatch(glob, tail, 0) != 0; tail++) {
        tail = strchr(tail, '/');
        if (!tail)
            return false;
    }
    return true;
}
