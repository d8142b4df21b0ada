#include "sources/counts/interpreters.h"

#include <stdio.h>
#include <string.h>

#include <vmtally/problems.h>

#include "agent/identify.h"
#include "layout/records.h"
#include "sources/counts/plan.h"
#include "sources/counts/unavailable.h"

#define PYTHONS_LIMIT 256

static void forget(struct interpreter_file *file)
{
    strings_clear(&file->unavailable);
    strings_clear(&file->pythons);
    *file = (struct interpreter_file){0};
}

struct interpreter_file *interpreters_get(struct interpreters *interpreters,
                                          const struct binary *binary)
{
    struct interpreter_file *file = &interpreters->files[binary->number];

    if (file->binary != binary) {
        forget(file);
        *file = (struct interpreter_file){
            .binary = binary,
            .request = plan_request(interpreters->options, binary->layout),
            .served = vmt_layout_wants(binary->layout, VMT_WANT_IS_SERVED),
        };
    }
    return file;
}

void interpreter_note_block(struct interpreter_file *file, const struct snapshot *snapshot)
{
    const struct vmt_block *header = &snapshot->header;
    const char *program = records_program(snapshot);
    char python[sizeof(header->python) + 1 + VMT_TEXT_LIMIT];

    if (program && file->pythons.count < PYTHONS_LIMIT) {
        snprintf(python, sizeof(python), "%.*s %s", (int)sizeof(header->python), header->python,
                 program);
        strings_insert(&file->pythons, python);
    }
    /* A block that has only just been opened says nothing yet. */
    if (vmt_wants_any(header->asked) &&
        vmt_wants_any(vmt_wants_without(file->served, header->served))) {
        file->served = vmt_wants_common(file->served, header->served);
        file->unavailable_is_known = false;
    }
}

static void warn_of_stock(const struct interpreter_file *file, struct result *result)
{
    bool has_tool = vmt_wants_has(&file->served, vmt_layout_want(file->binary->layout, "line"));
    enum problem_code code = has_tool ? PROBLEM_NEEDS_VM : PROBLEM_NEEDS_TOOL_ID;
    const char *remedy = has_tool ? VMT_NEEDS_THE_VM : VMT_NEEDS_A_TOOL;

    if (!file->pythons.count)
        result_warn(result, code, "stock CPython %s", remedy);
    for (size_t i = 0; i < file->pythons.count; i++) {
        const char *python = file->pythons.items[i], *path = strchr(python, ' ');

        result_warn(result, code, "%s (stock %.*s) %s", path + 1, (int)(path - python), python,
                    remedy);
    }
}

static void describe_unavailable(const struct decode_options *options,
                                 struct interpreter_file *file, struct result *result)
{
    const struct strings *names = &file->unavailable;
    const struct vmt_layout *layout = file->binary->layout;

    if (!file->unavailable_is_known)
        unavailable_find(options->selection, layout, plan_served(options, layout, file->served),
                         &file->unavailable);
    file->unavailable_is_known = true;
    strings_insert_all(&result->unavailable, names);
    if (names->count && path_is_agent(file->binary->path))
        warn_of_stock(file, result);
    else if (names->count)
        result_warn(
            result, PROBLEM_OLD_INTERPRETER,
            "%s cannot count %s%s; run the program on the interpreter that comes with this vmtally",
            file->binary->path, names->items[0],
            names->count > 1 ? " and the others that are listed as unavailable" : "");
}

static void add_interpreters(const struct interpreter_file *file, struct result *result)
{
    const struct binary *binary = file->binary;

    if (!file->pythons.count) {
        result_add_interpreter(result, binary->path, binary->layout->header->python,
                               binary->build_id);
        return;
    }
    for (size_t i = 0; i < file->pythons.count; i++) {
        const char *python = file->pythons.items[i], *path = strchr(python, ' ');
        char version[sizeof(binary->layout->header->python) + 1];

        snprintf(version, sizeof(version), "%.*s", (int)(path - python), python);
        result_add_interpreter(result, path + 1, version, binary->build_id);
    }
}

/* The counts of an interpreter that lacks a key are in the totals, and in rows without it. */
static void describe_missing_keys(const struct decode_options *options,
                                  const struct interpreter_file *file, struct result *result)
{
    struct vmt_wants served =
        vmt_wants_translate(file->binary->layout, file->served, &vmt_builtin_layout);
    unsigned missing = options->by & ((VMT_WANTED(&served, BY_STACK) ? 0 : BY_STACK) |
                                      (VMT_WANTED(&served, BY_THREAD) ? 0 : BY_THREAD));
    char names[BY_NAMES_SIZE];

    if (options->regions && vmt_selection_samples(options->selection, NULL) &&
        !VMT_WANTED(&served, REGION_NAMES)) {
        result_warn(result, PROBLEM_OLD_INTERPRETER,
                    "%s does not show its regions, so its samples are left out; run the program on "
                    "the interpreter or the agent that comes with this vmtally",
                    file->binary->path);
        result->exact = false;
    }
    if (!missing)
        return;
    result_warn(result, PROBLEM_OLD_INTERPRETER,
                "%s cannot count by %s; run the program on the interpreter that comes with "
                "this vmtally",
                file->binary->path, by_names(names, missing));
}

static void describe(const struct decode_options *options, struct interpreter_file *file,
                     struct result *result)
{
    if (!file->used)
        return;
    add_interpreters(file, result);
    describe_missing_keys(options, file, result);
    describe_unavailable(options, file, result);
}

void interpreters_describe(struct interpreters *interpreters, struct result *result)
{
    for (size_t i = 0; i < ARRAY_LENGTH(interpreters->files); i++)
        describe(interpreters->options, &interpreters->files[i], result);
}

void interpreters_remove(struct interpreters *interpreters, const struct binary *binary,
                         struct result *result)
{
    describe(interpreters->options, &interpreters->files[binary->number], result);
    forget(&interpreters->files[binary->number]);
}

void interpreters_clear(struct interpreters *interpreters)
{
    for (size_t i = 0; i < ARRAY_LENGTH(interpreters->files); i++)
        forget(&interpreters->files[i]);
}
