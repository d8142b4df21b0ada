/* Parses a SET into patterns that counter names are matched against. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* FNM_CASEFOLD */
#endif
#include "vmtally/selection.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "vmtally/sampled.h"

#define BLANKS " \t\r\n"
#define WILDCARDS "*?["
#define LIST_LIMIT 256
#define MEMORY_GROUP "memory."

struct list {
    size_t length;
    char *items[LIST_LIMIT];
};

struct vmt_selection {
    struct list terms;
    struct list patterns; /* what the terms stand for: counter names and globs */
};

/* A word that stands for a comma list of other terms. */
struct alias {
    const char *name;
    const char *members;
};

#define AS_SET(name, members, cost) {name, members},
#define AS_EVENT(ID, name, text) {#name, "event." #name},
#define AS_ORIGIN(ID, name, text) {#name, "exception.origin"},
#define AS_RARE(ID, name, text) {#name, "rare." #name},
#define AS_SAMPLED_SET(name, members, cost) {#name, members},
#define AS_NAME(name, text) name,

static const char *const sampled[] = {VMT_SAMPLED_COUNTERS(AS_NAME)};

static const struct alias aliases[] = {{"specialize_failure", "spec.*.failure"},
                                       {"miss", "spec.*.miss"},
                                       {"deopt", "spec.*.deopt"},
                                       {"gc_pause", "gc.*.pause_ns"},
                                       {"gil_wait", "gil.wait_ns"},
                                       {"alloc_object", "alloc.objects"},
                                       {"import_load", "import.loads"},
                                       {"class_created", "class.created"},
                                       {"lost_inline_values", "instance.lost_inline_values"},
                                       VMT_SETS(AS_SET) VMT_SAMPLED_SETS(AS_SAMPLED_SET)
                                           VMT_EVENTS(AS_EVENT) VMT_ORIGIN(AS_ORIGIN)
                                               VMT_RARE_EVENTS(AS_RARE)};

static const struct alias *find_alias(const char *term)
{
    for (size_t i = 0; i < ARRAY_LENGTH(aliases); i++) {
        if (strcasecmp(aliases[i].name, term) == 0)
            return &aliases[i];
    }
    return NULL;
}

static int list_add(struct list *list, const char *item)
{
    for (size_t i = 0; i < list->length; i++) {
        if (strcasecmp(list->items[i], item) == 0)
            return 0;
    }
    if (list->length == LIST_LIMIT)
        return -E2BIG;
    list->items[list->length] = strdup(item);
    if (!list->items[list->length])
        return -ENOMEM;
    list->length++;
    return 0;
}

static void list_clear(struct list *list)
{
    while (list->length)
        free(list->items[--list->length]);
}

/* Copies the next term of a comma list without its blanks, cut to fit. Returns
 * the rest of the list, or NULL after the last term. */
static const char *next_term(const char *text, char term[VMT_NAME_LIMIT])
{
    size_t length, end;

    text += strspn(text, BLANKS);
    length = end = strcspn(text, ",");
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    snprintf(term, VMT_NAME_LIMIT, "%.*s", (int)length, text);
    return text[end] ? text + end + 1 : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the catalogue nests its sets */
static int add_patterns(struct list *patterns, const char *text)
{
    char term[VMT_NAME_LIMIT];
    int err = 0;

    while (text && !err) {
        const struct alias *alias;

        text = next_term(text, term);
        alias = find_alias(term);
        err = alias ? add_patterns(patterns, alias->members) : list_add(patterns, term);
    }
    return err;
}

static bool matches(const char *pattern, const char *name)
{
    size_t literal = strcspn(pattern, WILDCARDS);

    if (strncasecmp(pattern, name, literal) != 0)
        return false;
    if (!pattern[literal])
        return !name[literal];
    return strcmp(pattern + literal, "*") == 0 || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

bool vmt_sampled_is_among(const char *globs, const char *name)
{
    char glob[VMT_NAME_LIMIT];

    while (globs) {
        globs = next_term(globs, glob);
        if (matches(glob, name))
            return true;
    }
    return false;
}

/* Whether the pattern selects a sampled counter that is `among` those of some globs. */
static bool names_sampled(const char *pattern, const char *among)
{
    for (size_t i = 0; i < ARRAY_LENGTH(sampled); i++) {
        if (strncasecmp(pattern, sampled[i], strcspn(sampled[i], ".") + 1) == 0 &&
            matches(pattern, sampled[i]) && (!among || vmt_sampled_is_among(among, sampled[i])))
            return true;
    }
    return false;
}

/* Listing the pairs takes milliseconds, so it is done only where it can matter. */
static bool may_name_pairs(const char *pattern)
{
    size_t literal = strcspn(pattern, WILDCARDS);

    return strncasecmp(pattern, "pair.", literal < 5 ? literal : 5) == 0;
}

struct search {
    const char *pattern;
    unsigned distance;
    char nearest[VMT_NAME_LIMIT];
};

static int is_match(const struct vmt_counter *counter, void *search)
{
    return matches(((const struct search *)search)->pattern, counter->name);
}

/* Levenshtein's, ignoring ASCII case; or `limit`, as soon as it cannot be less.
 * Both texts are shorter than VMT_NAME_LIMIT. */
static unsigned edit_distance(const char *a, const char *b, unsigned limit)
{
    unsigned row[VMT_NAME_LIMIT];
    size_t length = strlen(b);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        unsigned diagonal = row[0]++, least = row[0];

        for (size_t j = 1; j <= length; j++) {
            unsigned replace = diagonal + ((*a | 0x20) != (b[j - 1] | 0x20));
            unsigned shift = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);

            diagonal = row[j];
            row[j] = replace < shift ? replace : shift;
            least = row[j] < least ? row[j] : least;
        }
        if (least >= limit)
            return limit;
    }
    return row[length];
}

/* Suggests `name` if the search is for something like `likeness`. */
static void consider(struct search *search, const char *name, const char *likeness)
{
    unsigned distance = edit_distance(search->pattern, likeness, search->distance);

    if (distance < search->distance) {
        search->distance = distance;
        snprintf(search->nearest, sizeof(search->nearest), "%s", name);
    }
}

static int consider_counter(const struct vmt_counter *counter, void *context)
{
    consider(context, counter->name, counter->name);
    if (strncmp(counter->name, "pair.", 5) != 0)
        consider(context, counter->name, strchr(counter->name, '.') + 1);
    return 0;
}

static int check_known(const struct vmt_selection *selection, const struct vmt_layout *layout,
                       char *error, size_t error_size)
{
    for (size_t i = 0; i < selection->patterns.length; i++) {
        struct search search = {.pattern = selection->patterns.items[i], .distance = UINT_MAX};
        bool with_pairs = may_name_pairs(search.pattern);

        if (vmt_counters_list(layout, with_pairs, is_match, &search))
            continue;
        if (names_sampled(search.pattern, NULL)) {
            snprintf(error, error_size,
                     "time, waits and tasks are sampled from outside the program; run `vmtally "
                     "stat -e time`");
            return -EINVAL;
        }
        for (size_t j = 0; j < ARRAY_LENGTH(sampled); j++)
            consider(&search, sampled[j], sampled[j]);
        for (size_t j = 0; j < ARRAY_LENGTH(aliases); j++)
            consider(&search, aliases[j].name, aliases[j].name);
        vmt_counters_list(layout, with_pairs, consider_counter, &search);
        snprintf(error, error_size, "unknown set or counter '%s'; did you mean '%s'?",
                 search.pattern, search.nearest);
        return -EINVAL;
    }
    return 0;
}

static const char *fault_in(const char *term)
{
    if (strlen(term) == VMT_NAME_LIMIT - 1)
        return "a counter's name is never that long";
    for (; *term; term++) {
        if (*term < ' ' || *term > '~' || *term == '"' || *term == '\\')
            return "a set or counter name has a character that cannot be in one";
    }
    return NULL;
}

static int add_terms(struct vmt_selection *selection, const char *text, const char **fault)
{
    char term[VMT_NAME_LIMIT];
    int err = 0;

    if (strnlen(text, VMT_SELECTION_LIMIT + 1) > VMT_SELECTION_LIMIT)
        *fault = "the list of counters is longer than 4096 bytes; use sets or globs";
    while (text && !err && !*fault) {
        const struct alias *alias;

        text = next_term(text, term);
        *fault = fault_in(term);
        if (*fault || !term[0])
            continue;
        alias = find_alias(term);
        err = list_add(&selection->terms, alias ? alias->name : term);
        if (!err)
            err = add_patterns(&selection->patterns, term);
    }
    if (err == -E2BIG)
        *fault = "more than 256 counters are named; use sets or globs";
    else if (!err && !*fault && !selection->terms.length)
        *fault = "no counter is named; try 'events,rare' or 'vm'";
    return *fault ? -EINVAL : err;
}

int vmt_selection_parse(const struct vmt_layout *layout, const char *text,
                        struct vmt_selection **selection, char *error, size_t error_size)
{
    struct vmt_selection *parsed = calloc(1, sizeof(*parsed));
    const char *fault = NULL;
    int err = parsed ? add_terms(parsed, text, &fault) : -ENOMEM;

    if (err)
        snprintf(error, error_size, "%s", fault ? fault : "out of memory");
    else if (layout)
        err = check_known(parsed, layout, error, error_size);
    if (err) {
        vmt_selection_free(parsed);
        parsed = NULL;
    }
    *selection = parsed;
    return err;
}

void vmt_selection_free(struct vmt_selection *selection)
{
    if (!selection)
        return;
    list_clear(&selection->terms);
    list_clear(&selection->patterns);
    free(selection);
}

bool vmt_selection_has(const struct vmt_selection *selection, const char *counter)
{
    size_t named = strncmp(counter, MEMORY_GROUP, strlen(MEMORY_GROUP)) ? 0 : strlen(MEMORY_GROUP);

    for (size_t i = 0; i < selection->patterns.length; i++) {
        const char *pattern = selection->patterns.items[i];

        if (strncasecmp(pattern, counter, named) == 0 && matches(pattern, counter))
            return true;
    }
    return false;
}

bool vmt_selection_samples(const struct vmt_selection *selection, const char *among)
{
    for (size_t i = 0; i < selection->patterns.length; i++) {
        if (names_sampled(selection->patterns.items[i], among))
            return true;
    }
    return false;
}

bool vmt_selection_counts(const struct vmt_selection *selection)
{
    for (size_t i = 0; i < selection->patterns.length; i++) {
        if (!names_sampled(selection->patterns.items[i], NULL))
            return true;
    }
    return false;
}

bool vmt_selection_may_have_pairs(const struct vmt_selection *selection)
{
    for (size_t i = 0; i < selection->patterns.length; i++) {
        if (may_name_pairs(selection->patterns.items[i]))
            return true;
    }
    return false;
}

struct gathering {
    const struct vmt_selection *selection;
    struct vmt_wants wants;
};

static int add_wants(const struct vmt_counter *counter, void *context)
{
    struct gathering *gathering = context;

    if (!vmt_selection_has(gathering->selection, counter->name))
        return 0;
    gathering->wants = vmt_wants_union(gathering->wants, counter->wants);
    /* The pairs come last and all want the same. */
    return strncmp(counter->name, "pair.", 5) == 0;
}

struct vmt_wants vmt_selection_wants(const struct vmt_selection *selection,
                                     const struct vmt_layout *layout)
{
    struct gathering gathering = {.selection = selection};

    vmt_counters_list(layout, vmt_selection_may_have_pairs(selection), add_wants, &gathering);
    return gathering.wants;
}

const char *vmt_selection_term(const struct vmt_selection *selection, size_t index)
{
    return index < selection->terms.length ? selection->terms.items[index] : NULL;
}
