#include "count/interpreters.h"

#include "count/unavailable.h"

struct interpreter_file *interpreters_get(struct interpreters *interpreters,
                                          const struct binary *binary)
{
    struct interpreter_file *file = &interpreters->files[binary->number];

    if (file->binary != binary) {
        strings_clear(&file->unavailable);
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

    /* A block that has only just been opened says nothing yet. */
    if (vmt_wants_any(header->asked) &&
        vmt_wants_any(vmt_wants_without(file->served, header->served))) {
        file->served = vmt_wants_common(file->served, header->served);
        file->unavailable_is_known = false;
    }
}

static int describe_unavailable(const struct decode_options *options, struct interpreter_file *file,
                                struct result *result)
{
    const struct strings *names = &file->unavailable;
    int err = 0;

    if (!file->unavailable_is_known)
        err = unavailable_find(options->selection, file->binary->layout, file->served,
                               &file->unavailable);
    file->unavailable_is_known = !err;
    if (err || !names->count)
        return err;
    err = strings_insert_all(&result->unavailable, names);
    return err ? err
               : result_warn(
                     result,
                     "%s cannot count %s%s; run the program on the interpreter that comes with "
                     "this vmtally",
                     file->binary->path, names->items[0],
                     names->count > 1 ? " and the others that are listed as unavailable" : "");
}

static int describe(const struct decode_options *options, struct interpreter_file *file,
                    struct result *result)
{
    const struct binary *binary = file->binary;
    int err;

    if (!file->used)
        return 0;
    err = result_add_interpreter(result, binary->path, binary->layout->header->python,
                                 binary->build_id);
    return err ? err : describe_unavailable(options, file, result);
}

int interpreters_describe(struct interpreters *interpreters, struct result *result)
{
    int err = 0;

    for (size_t i = 0; !err && i < ARRAY_LENGTH(interpreters->files); i++)
        err = describe(interpreters->options, &interpreters->files[i], result);
    return err;
}

int interpreters_remove(struct interpreters *interpreters, const struct binary *binary,
                        struct result *result)
{
    struct interpreter_file *file = &interpreters->files[binary->number];
    int err = describe(interpreters->options, file, result);

    if (err)
        return err;
    strings_clear(&file->unavailable);
    *file = (struct interpreter_file){0};
    return 0;
}

void interpreters_clear(struct interpreters *interpreters)
{
    for (size_t i = 0; i < ARRAY_LENGTH(interpreters->files); i++)
        strings_clear(&interpreters->files[i].unavailable);
}
