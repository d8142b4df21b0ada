#include "Python.h"

#include "python/result.h"
#include "python/startup.h"
#include "runtime/system.h"

static struct {
    struct vmt_consumer consumer;
    struct vmt_selection *selection;
    char *command;
    char *folder; // made absolute, since the program may change directory
    struct vmt_dump_file saved;
} run;

// -X vmtally_by keeps rows that nobody reads. It is there so that the cost of
// keeping them can be measured under valgrind, where no collector can attach.
static uint32_t
row_wants(const char *by)
{
    static const struct {
        const char *name;
        uint32_t want;
    } keys[] = {
        {"function", VMT_WANT(BY_FUNCTION)}, {"line", VMT_WANT(BY_LINE)},
        {"stack", VMT_WANT(BY_STACK)},       {"thread", VMT_WANT(BY_THREAD)},
        {"detail", VMT_WANT(BY_DETAIL)},     {"region", VMT_WANT(REGIONS)},
    };
    size_t length = strcspn(by, ",");
    uint32_t rest = by[length] ? row_wants(by + length + 1) : 0;
    for (size_t i = 0; i < ARRAY_LENGTH(keys) && (rest || !by[length]); i++) {
        if (strncmp(by, keys[i].name, length) == 0 && !keys[i].name[length]) {
            return keys[i].want | rest;
        }
    }
    return 0;
}

int
vmt_startup_begin(const char *set, const char *by, size_t argc,
                  wchar_t *const *argv)
{
    char error[512];
    uint32_t rows = by ? row_wants(by) : 0;
    if (by != NULL && rows == 0) {
        fputs("vmtally: -X vmtally_by takes 'function', 'line', 'stack', "
              "'thread', 'detail' or 'region', or several with commas\n",
              stderr);
        return -1;
    }
    int err = vmt_selection_parse(&vmt_builtin_layout,
                                  set[0] ? set : VMT_DEFAULT_SET,
                                  &run.selection, error, sizeof(error));
    if (err < 0) {
        fprintf(stderr, "vmtally: %s\n", error);
        return err == -ENOMEM ? 0 : -1;
    }
    const char *folder = vmt_dump_folder();
    if (folder != NULL) {
        char *here = folder[0] == '/' ? NULL : getcwd(NULL, 0);
        if (asprintf(&run.folder, "%s%s%s", here ? here : "", here ? "/" : "",
                     folder) < 0) {
            run.folder = NULL;
        }
        free(here);
    }
    run.command = vmt_command_as_json(argc, argv);
    struct vmt_wants wants =
        vmt_selection_wants(run.selection, &vmt_builtin_layout);
    vmt_consumer_start(&run.consumer,
                       vmt_wants_union(wants, VMT_WANTS_OF(rows)));
    return 0;
}

// The consumer began with the block or soon after, and so does a forked child.
static void
describe_run(struct vmt_result *result)
{
    uint64_t now_ns = vmt_now_ns();
    vmt_lock();
    const struct vmt_block *block = vmt_block;
    result->python = block->python;
    result->window = (struct vmt_window){block->nonce, block->born_ns, now_ns};
    result->started = time(NULL) - (now_ns - block->born_ns) / 1000000000;
    for (int event = 0; event < VMT_PROBE_EXCEPTION_ORIGIN; event++) {
        result->events |= block->switched_on[event] ? 1U << event : 0;
    }
    vmt_unlock();
}

static void
write_result(void)
{
    struct vmt_totals *totals =
        run.consumer.on ? vmt_consumer_read(&run.consumer, false) : NULL;
    if (totals == NULL) {
        fputs("vmtally: there is no memory to write the result\n", stderr);
        return;
    }
    struct vmt_result result = {&run.consumer, totals, run.selection,
                                run.command ? run.command : "[]"};
    describe_run(&result);
    if (run.folder == NULL) {
        vmt_print_table(stderr, &result);
    }
    else if (vmt_dump(run.folder, ".json", vmt_print_json, &result,
                      &run.saved) < 0) {
        fprintf(stderr, "vmtally: cannot write to VMTALLY_DIR (%s): %s\n",
                run.folder, strerror(errno));
        vmt_print_table(stderr, &result);
    }
    free(totals);
}

void
vmt_startup_save(void)
{
    if (run.consumer.on && run.folder != NULL) {
        write_result();
    }
}

void
vmt_startup_finish(void)
{
    if (run.selection != NULL) {
        write_result();
    }
    vmt_consumer_free(&run.consumer);
    vmt_selection_free(run.selection);
    free(run.command);
    free(run.folder);
    memset(&run, 0, sizeof(run));
}

void
vmt_startup_unsave(void)
{
    if (run.saved.name[0] != '\0') {
        vmt_dump_remove(run.folder, &run.saved);
    }
}
