#include "base/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include <vmtally/utf8.h>

#include "base/memory.h"

static bool has_any(const char *text, bool (*unwanted)(struct vmt_character))
{
    for (struct vmt_character c; *text; text += c.size) {
        c = vmt_utf8_decode(text);
        if (unwanted(c))
            return true;
    }
    return false;
}

static char *spell_into(char *room, const char *text, bool (*unwanted)(struct vmt_character))
{
    char *end = room;

    for (struct vmt_character c; *text; text += c.size) {
        c = vmt_utf8_decode(text);
        end = unwanted(c) ? strchr(vmt_spell(end, c), '\0') : mempcpy(end, text, c.size);
    }
    *end = '\0';
    return room;
}

static char *copy_spelling(const char *text, bool (*unwanted)(struct vmt_character))
{
    if (!has_any(text, unwanted))
        return memory_strdup(text);
    return spell_into(memory_alloc(TEXT_SPELLED_SIZE(strlen(text)), 1), text, unwanted);
}

char *text_printable_into(char *room, const char *text)
{
    return spell_into(room, text, vmt_is_unprintable);
}

bool text_is_valid(const char *text)
{
    return !has_any(text, vmt_is_invalid);
}

char *text_valid_copy(const char *text)
{
    return copy_spelling(text, vmt_is_invalid);
}

char *text_printable_copy(const char *text)
{
    return copy_spelling(text, vmt_is_unprintable);
}

void text_put_escaped(FILE *out, const char *text, const char *special,
                      void (*escape)(FILE *out, char character))
{
    for (struct vmt_character c; *text; text += c.size) {
        char shown[VMT_SPELLING_SIZE] = "";

        c = vmt_utf8_decode(text);
        if (vmt_is_unprintable(c))
            vmt_spell(shown, c);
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
