#include "model/kind.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static const struct pattern {
    enum kind kind;
    const char *prefix;
    const char *infix; /* between subject and aspect, if there is an aspect */
} patterns[] = {
    {KIND_PAIR, "pair.", "."},
    {KIND_EVENT, "event.", NULL},
    {KIND_EXCEPTION, "exception.", NULL},
    {KIND_RARE, "rare.", NULL},
    {KIND_OPCODE, "opcode.", NULL},
    {KIND_FAILURE_REASON, "spec.", ".failure_reason."},
    {KIND_MISS_REASON, "spec.", ".miss_reason."},
    {KIND_SPEC, "spec.", "."},
    {KIND_FORM_MISS, "miss.", NULL},
    {KIND_FRAME, "frame.", NULL},
    {KIND_OBJECT, "object.", NULL},
    {KIND_GC, "gc.", "."},
    {KIND_OTHER, "", NULL},
};

static bool fits(const struct pattern *pattern, const char *counter)
{
    if (!text_starts_with(counter, pattern->prefix))
        return false;
    return !pattern->infix ||
           text_starts_with(strchrnul(counter + strlen(pattern->prefix), '.'), pattern->infix);
}

static const struct pattern *pattern_of(const char *counter)
{
    const struct pattern *pattern = patterns;

    while (!fits(pattern, counter))
        pattern++;
    return pattern;
}

enum kind kind_of(const char *counter)
{
    return pattern_of(counter)->kind;
}

void kind_split(const char *counter, struct name_parts *parts)
{
    const struct pattern *pattern = pattern_of(counter);
    const char *subject = counter + strlen(pattern->prefix);
    const char *end = strchrnul(subject, pattern->infix ? '.' : '\0');

    parts->kind = pattern->kind;
    parts->aspect = pattern->infix ? end + strlen(pattern->infix) : end;
    snprintf(parts->subject, sizeof(parts->subject), "%.*s", (int)(end - subject), subject);
}

bool kind_is_event(enum kind kind)
{
    return kind == KIND_EVENT || kind == KIND_EXCEPTION || kind == KIND_RARE;
}

bool kind_is_breakdown(enum kind kind)
{
    return kind == KIND_PAIR || kind == KIND_FAILURE_REASON || kind == KIND_MISS_REASON ||
           kind == KIND_FORM_MISS;
}
