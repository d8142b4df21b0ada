#include "cli/view_options.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "cli/options.h"
#include "model/coverage.h"
#include "model/other_python.h"

enum { OPTION_BY = 0x1000, OPTION_CHARGE_TO, OPTION_FILE, OPTION_NATIVE, OPTION_TOP };

/* clang-format off */
#define SET_OPTION {"events", 'e', "SET", 0, "Sets, counters, globs or event names, with commas", 0}
#define OUTPUT_OPTIONS \
    {"charge-to", OPTION_CHARGE_TO, "GLOB", 0, \
     "Give each count to the innermost frame whose file matches; repeatable", 0}, \
    {"native", OPTION_NATIVE, NULL, 0, "Sample C frames too, and give C functions their own rows", 0}, \
    {"format", 'f', "FORMAT", 0, "Which format to write", 0}, \
    {"output", 'o', "FILE", 0, "Write to FILE; without -f, its extension picks the format", 0}
/* clang-format on */

static const struct argp_option option_table[] = {
    SET_OPTION,
    {"by", OPTION_BY, "KEYS", 0,
     "Rows by process, thread, cgroup, script, region, stack, function, line or detail, with "
     "commas",
     0},
    {"file", OPTION_FILE, "GLOB", 0, "Only rows from source files that match", 0},
    {"top", OPTION_TOP, "N", 0, "Only the N largest rows of each table", 0},
    OUTPUT_OPTIONS,
    {0},
};
static const struct argp_option set_option_table[] = {SET_OPTION, {0}};
static const struct argp_option output_option_table[] = {OUTPUT_OPTIONS, {0}};

static void add_set(struct view_options *options, const char *set)
{
    size_t used = strlen(options->set);
    size_t room = sizeof(options->set) - used;

    if (!set[0])
        options_refuse("-e needs a set, such as 'events' or 'vm'; see 'vmtally list'");
    if ((size_t)snprintf(options->set + used, room, "%s%s", used ? "," : "", set) >= room)
        options_refuse("-e takes at most %d bytes; use a set or a glob", VMT_SELECTION_LIMIT);
}

static void check_memory(int err)
{
    if (err == -ENOMEM)
        memory_exhausted();
}

static void select_set(struct view_options *options)
{
    char reason[256];
    int err = vmt_selection_parse(NULL, options->set, &options->selection, reason, sizeof(reason));

    check_memory(err);
    if (err)
        options_refuse("%s", reason);
    options->view.selection = options->selection;
}

static unsigned parse_keys(const char *text)
{
    unsigned by = 0;

    do {
        char name[32] = "";
        char known[BY_NAMES_SIZE];

        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        size_t trimmed = length;
        while (trimmed > 0 && text[trimmed - 1] == ' ')
            trimmed--;
        snprintf(name, sizeof(name), "%.*s", (int)trimmed, text);
        if (!by_from_name(name))
            options_refuse("--by does not know '%s'; choose from %s", name, by_names(known, ~0U));
        by |= by_from_name(name);
        text += length;
    } while (*text++);
    return by;
}

static void name_format(struct view_options *options, const char *name)
{
    char names[FORMAT_NAMES_SIZE];

    options->format = format_named(name);
    if (!options->format)
        options_refuse("-f does not know '%s'; choose from %s", name,
                       format_names(names, options->use));
}

static void settle_format(struct view_options *options)
{
    if (!options->format && options->path)
        options->format = format_of_path(options->path);
    if (!options->format)
        options->format = &format_text;
    options->view.keeps_callers = options->format->wants_stacks;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct view_options *options = state->input;

    switch (key) {
    case 'e':
        add_set(options, argument);
        return 0;
    case OPTION_BY:
        options->view.by |= parse_keys(argument);
        return 0;
    case OPTION_CHARGE_TO:
        if (!argument[0])
            options_refuse("--charge-to needs a glob of source files, such as 'app/*'");
        strings_append(&options->view.charge_to, argument);
        return 0;
    case OPTION_FILE:
        options->view.file = argument;
        return 0;
    case OPTION_NATIVE:
        options->view.native = true;
        return 0;
    case OPTION_TOP:
        options->view.top = options_count("--top", argument, 1, UINT64_MAX);
        return 0;
    case 'f':
        name_format(options, argument);
        return 0;
    case 'o':
        options->path = options_output(argument);
        return 0;
    case ARGP_KEY_END:
        if (options->set[0])
            select_set(options);
        settle_format(options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static char *describe_option(int key, const char *text, void *input)
{
    const struct view_options *options = input;
    char names[FORMAT_NAMES_SIZE];

    if (key != 'f' || !options)
        return (char *)text;
    return memory_strdup(format_names(names, options->use));
}

const struct argp view_options_argp = {
    .options = option_table, .parser = parse_option, .help_filter = describe_option};
const struct argp view_options_set_argp = {.options = set_option_table, .parser = parse_option};
const struct argp view_options_output_argp = {
    .options = output_option_table, .parser = parse_option, .help_filter = describe_option};

void view_options_default(struct view_options *options, const char *set)
{
    if (options->selection)
        return;
    add_set(options, set);
    select_set(options);
}

static bool is_known_to(const struct result *result, const char *term)
{
    return result && (coverage_names(result, term) || other_python_could_name(result, term));
}

static bool is_saved(const char *term, void *context)
{
    const struct result **results = context;

    return is_known_to(results[0], term) || is_known_to(results[1], term);
}

/* Gives the reason if it is not. */
static bool is_declared(const char *term, const struct vmt_layout *layout, char *reason,
                        size_t size)
{
    struct vmt_selection *selection;
    int err = vmt_selection_parse(layout, term, &selection, reason, size);

    vmt_selection_free(selection);
    check_memory(err);
    return !err;
}

static bool is_sampled(const char *term)
{
    struct vmt_selection *selection;
    char ignored[1];
    bool is;

    check_memory(vmt_selection_parse(NULL, term, &selection, ignored, sizeof(ignored)));
    is = selection && !vmt_selection_counts(selection);
    vmt_selection_free(selection);
    return is;
}

bool view_options_is_declared(const char *term, void *layout)
{
    char ignored[1];

    return is_declared(term, layout, ignored, sizeof(ignored));
}

void view_options_check(const struct vmt_selection *selection, const char *lead,
                        bool (*is_known)(const char *term, void *context), void *context)
{
    const char *term;

    for (size_t i = 0; selection && (term = vmt_selection_term(selection, i)); i++) {
        char reason[256];

        if (!is_sampled(term) && !is_declared(term, &vmt_builtin_layout, reason, sizeof(reason)) &&
            !is_known(term, context))
            options_refuse("%s%s", lead, reason);
    }
}

void view_options_check_saved(const struct vmt_selection *selection, const char *lead,
                              const struct result *one, const struct result *other)
{
    view_options_check(selection, lead, is_saved, (const struct result *[]){one, other});
}

void view_options_release(struct view_options *options)
{
    strings_clear(&options->view.charge_to);
    vmt_selection_free(options->selection);
    options->selection = NULL;
    options->view.selection = NULL;
}
