#include "compare/mismatch.h"

#include <string.h>
#include <sys/param.h>

#define WARNINGS_SHOWN 100 /* of each side; its description has them all */

static void warn_of_side(struct problems *problems, const char *name, const struct result *side)
{
    size_t count = side->problems.count;

    for (size_t i = 0; i < MIN(count, WARNINGS_SHOWN); i++)
        problems_printf(problems, side->problems.items[i].code, "%s: %s", name,
                        side->problems.items[i].text);
    if (count > WARNINGS_SHOWN)
        problems_printf(problems, PROBLEM_INPUT_INCOMPLETE, "%s has %zu more warnings", name,
                        count - WARNINGS_SHOWN);
    if (!side->exact)
        problems_printf(problems, PROBLEM_INPUT_INCOMPLETE,
                        "%s is not exact, so a change may be an artefact", name);
    if (side->tier2)
        problems_printf(problems, PROBLEM_INPUT_INCOMPLETE,
                        "%s ran code in tier 2, and uops are not compared: its opcodes "
                        "and specialization cover only a part of its work",
                        name);
}

static void terms_of(const struct result *result, struct strings *set)
{
    strings_insert_all(set, &result->selected);
}

static bool differ_in(void (*set_of)(const struct result *, struct strings *),
                      const struct result *base, const struct result *head)
{
    struct strings ours = {0};
    struct strings theirs = {0};

    set_of(base, &ours);
    set_of(head, &theirs);

    bool differ = !strings_equal(&ours, &theirs);
    strings_clear(&ours);
    strings_clear(&theirs);
    return differ;
}

void mismatch_warn(const struct result *base, const struct result *head, bool one_sided,
                   struct problems *problems)
{
    bool has_versions = base->interpreter_count && head->interpreter_count;

    warn_of_side(problems, "base", base);
    warn_of_side(problems, "head", head);
    if (has_versions && differ_in(result_versions, base, head))
        problems_printf(problems, PROBLEM_INPUTS_DIFFER,
                        "base and head come from different CPython versions; opcodes "
                        "are matched by name");
    if (differ_in(terms_of, base, head))
        problems_printf(problems, PROBLEM_INPUTS_DIFFER,
                        "base and head have different selections; only what both counted "
                        "is compared");
    else if (one_sided)
        problems_printf(problems, PROBLEM_INPUTS_DIFFER,
                        "counters that are unavailable on one side are not compared");
}

/* A row's file, or else its script. */
static const char *path_of(const struct key *key)
{
    return key->by & BY_CODE ? key->file : key->script;
}

/* What a row keeps when its checkout moves: its function, and its path's last name. */
static struct key without_folder(const struct key *key)
{
    const char *slash = strrchr(path_of(key), '/');

    return (struct key){
        .by = BY_FUNCTION, .file = slash ? slash + 1 : path_of(key), .function = key->function};
}

static void suggest_prefixes(const char *base, const char *head, struct problems *problems)
{
    size_t ours = strlen(base);
    size_t theirs = strlen(head);

    while (ours && theirs && base[ours - 1] == head[theirs - 1])
        ours--, theirs--;

    /* Each folder ends where a whole name does, or is absent if its path is all shared. */
    if ((ours && base[ours - 1] != '/') || (theirs && head[theirs - 1] != '/')) {
        ours += strcspn(base + ours, "/");
        theirs += strcspn(head + theirs, "/");
    }
    problems_printf(problems, PROBLEM_INPUTS_DIFFER,
                    "%s in base and %s in head count as different files; for two checkouts, "
                    "try%s%.*s%s%.*s",
                    base, head, ours ? " --strip-prefix " : "", (int)ours, base,
                    theirs ? " --strip-prefix " : "", (int)theirs, head);
}

static void gather_paths(const struct result *side, struct interner *paths)
{
    for (size_t i = 0; i < result_row_count(side); i++)
        interner_add_text(paths, path_of(&result_row(side, i)->key));
}

static bool has_path(const struct interner *paths, const struct key *key)
{
    uint32_t number;

    return interner_find(paths, path_of(key), strlen(path_of(key)), &number);
}

void mismatch_warn_of_folders(const struct result *base, const struct result *head,
                              struct problems *problems)
{
    struct interner base_paths = {0}, head_paths = {0};
    struct result *index = result_new(); /* the paths that only the head has, by their ends */

    gather_paths(base, &base_paths);
    gather_paths(head, &head_paths);
    for (size_t i = 0; i < result_row_count(head); i++) {
        const struct key *key = &result_row(head, i)->key;
        struct key end = without_folder(key);

        if (end.file[0] && !has_path(&base_paths, key) && !result_find_row(index, &end) &&
            result_add_row(index, &end, path_of(key), 1))
            break;
    }
    for (size_t i = 0; i < result_row_count(base); i++) {
        const struct key *key = &result_row(base, i)->key;
        struct key end = without_folder(key);
        const struct row *moved = result_find_row(index, &end);

        if (moved && moved->cell_count && !has_path(&head_paths, key)) {
            suggest_prefixes(path_of(key), result_counter(index, moved->cells[0].counter).name,
                             problems);
            break;
        }
    }
    interner_clear(&base_paths);
    interner_clear(&head_paths);
    result_free(index);
}
