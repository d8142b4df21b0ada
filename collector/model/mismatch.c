#include "model/mismatch.h"

#include <string.h>
#include <sys/param.h>

#define WARNINGS_SHOWN 100 /* of each side; its description has them all */

static void warn_of_side(struct result *notes, const char *name, const struct result *side)
{
    size_t count = side->problems.count;

    for (size_t i = 0; i < MIN(count, WARNINGS_SHOWN); i++)
        result_warn(notes, side->problems.items[i].code, "%s: %s", name,
                    side->problems.items[i].text);
    if (count > WARNINGS_SHOWN)
        result_warn(notes, PROBLEM_INPUT_INCOMPLETE, "%s has %zu more warnings", name,
                    count - WARNINGS_SHOWN);
    if (!side->exact)
        result_warn(notes, PROBLEM_INPUT_INCOMPLETE,
                    "%s is not exact, so a change may be an artefact", name);
    if (side->tier2)
        result_warn(notes, PROBLEM_INPUT_INCOMPLETE,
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
                   struct result *notes)
{
    bool has_versions = base->interpreter_count && head->interpreter_count;

    warn_of_side(notes, "base", base);
    warn_of_side(notes, "head", head);
    if (has_versions && differ_in(result_versions, base, head))
        result_warn(notes, PROBLEM_INPUTS_DIFFER,
                    "base and head come from different CPython versions; opcodes "
                    "are matched by name");
    if (differ_in(terms_of, base, head))
        result_warn(notes, PROBLEM_INPUTS_DIFFER,
                    "base and head have different selections; only what both counted "
                    "is compared");
    else if (one_sided)
        result_warn(notes, PROBLEM_INPUTS_DIFFER,
                    "counters that are unavailable on one side are not compared");
}

/* A row's file, or else its script. */
static const char *path_of(const struct key *key)
{
    return key->by & BY_CODE ? key->file : key->script;
}

static int gather_paths(const struct result *side, struct result *paths)
{
    int err = 0;

    for (size_t i = 0; !err && i < result_row_count(side); i++)
        err = result_add(paths, path_of(&result_row(side, i)->key), 1);
    return err;
}

/* What a row keeps when its checkout moves: its function, and its path's last name. */
static struct key without_folder(const struct key *key)
{
    const char *slash = strrchr(path_of(key), '/');

    return (struct key){
        .by = BY_FUNCTION, .file = slash ? slash + 1 : path_of(key), .function = key->function};
}

static void suggest_prefixes(const char *base, const char *head, struct result *notes)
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
    result_warn(notes, PROBLEM_INPUTS_DIFFER,
                "%s in base and %s in head count as different files; for two checkouts, "
                "try%s%.*s%s%.*s",
                base, head, ours ? " --strip-prefix " : "", (int)ours, base,
                theirs ? " --strip-prefix " : "", (int)theirs, head);
}

/* Results serve as tables: of each side's paths, and of the head's own paths by their ends. */
static int find_moved(const struct result *base, const struct result *head,
                      struct result *const paths[2], struct result *index, struct result *notes)
{
    int err = 0;

    for (size_t i = 0; !err && i < result_row_count(head); i++) {
        const struct key *key = &result_row(head, i)->key;
        struct key end = without_folder(key);

        if (end.file[0] && !result_total(paths[0], path_of(key)) && !result_find_row(index, &end))
            err = result_add_row(index, &end, path_of(key), 1);
    }
    for (size_t i = 0; !err && i < result_row_count(base); i++) {
        const struct key *key = &result_row(base, i)->key;
        struct key end = without_folder(key);
        const struct row *twin = result_find_row(index, &end);

        if (twin && !result_total(paths[1], path_of(key))) {
            suggest_prefixes(path_of(key), result_counter(index, twin->cells[0].counter).name,
                             notes);
            return 0;
        }
    }
    return err;
}

int mismatch_warn_of_folders(const struct result *base, const struct result *head,
                             struct result *notes)
{
    struct result *paths[2] = {result_new(), result_new()};
    struct result *index = result_new();
    int err = gather_paths(base, paths[0]);

    if (!err)
        err = gather_paths(head, paths[1]);
    if (!err)
        err = find_moved(base, head, paths, index, notes);
    result_free(paths[0]);
    result_free(paths[1]);
    result_free(index);
    return err;
}
