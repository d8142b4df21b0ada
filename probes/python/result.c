// This runs after the interpreter has gone, so it uses no Python objects.
#include "Python.h"

#include "python/result.h"
#include "runtime/system.h"
#include "runtime/text.h"
#include "vmtally/json.h"

char *
vmt_command_as_json(size_t argc, wchar_t *const *argv)
{
    char *json = NULL;
    size_t size;
    FILE *out = open_memstream(&json, &size);
    if (out == NULL) {
        return NULL;
    }
    fputc('[', out);
    for (size_t i = 0; i < argc; i++) {
        char buffer[VMT_TEXT_LIMIT];
        struct vmt_text_buffer word = VMT_TEXT(buffer);
        vmt_text_add_wide(&word, argv[i]);
        fputs(i ? ", " : "", out);
        text_put_json(out, vmt_text_end(&word));
    }
    // A stream that cannot grow sets no error, but its last write fails too.
    bool whole = fputc(']', out) != EOF;
    if (fclose(out) != 0 || !whole) {
        free(json);
        return NULL;
    }
    return json;
}

static void
add_build_id(struct vmt_text_buffer *text, const char *notes, size_t size)
{
    for (const char *at = notes; at + sizeof(ElfW(Nhdr)) < notes + size;) {
        const ElfW(Nhdr) *note = (const void *)at;
        const char *id =
            at + sizeof(*note) + _Py_SIZE_ROUND_UP(note->n_namesz, 4);
        bool found = note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4;
        for (size_t i = 0; found && i < note->n_descsz; i++) {
            char digits[3];
            snprintf(digits, sizeof(digits), "%02x", (unsigned char)id[i]);
            vmt_text_add(text, digits);
        }
        at = id + _Py_SIZE_ROUND_UP(note->n_descsz, 4);
    }
}

static void
print_interpreter(FILE *out, const char *version)
{
    const struct dl_phdr_info file = vmt_object_at(&Py_Version);
    char buffer[256];
    struct vmt_text_buffer build_id = VMT_TEXT(buffer);
    for (int i = 0; i < file.dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file.dlpi_phdr[i];
        if (segment->p_type == PT_NOTE) {
            add_build_id(&build_id,
                         (char *)(file.dlpi_addr + segment->p_vaddr),
                         segment->p_memsz);
        }
    }
    char *path =
        realpath(file.dlpi_name[0] ? file.dlpi_name : "/proc/self/exe", NULL);
    json_put_interpreter(out, path ? path : file.dlpi_name, version,
                         vmt_text_end(&build_id));
    free(path);
}

typedef struct {
    FILE *out;
    const struct vmt_result *result;
    bool json;
    int printed;
    unsigned globs; // bits: those of print_unavailable() that are printed
} Listing;

static int
print_counter(const struct vmt_counter *counter, void *context)
{
    Listing *listing = context;
    if (!vmt_selection_has(listing->result->selection, counter->name)) {
        return 0;
    }
    if (listing->json) {
        fprintf(listing->out, "%s\n  \"%s\": %llu",
                listing->printed ? "," : "", counter->name, counter->value);
    }
    else {
        fprintf(listing->out, "%16llu  %s\n", counter->value, counter->name);
    }
    listing->printed++;
    return 0;
}

static void
print_counters(FILE *out, const struct vmt_result *result, bool json)
{
    Listing listing = {out, result, json, 0};
    vmt_consumer_visit(result->consumer, result->totals, VMT_EVENT_ZEROS,
                       print_counter, &listing);
}

// Counters that are named after opcodes are many, so a glob stands for each
// kind.
static int
print_unavailable(const struct vmt_counter *counter, void *context)
{
    static const char *const globs[] = {"opcode.*", "pair.*", "spec.*",
                                        "miss.*"};
    Listing *listing = context;
    const char *name = counter->name;
    if (!vmt_consumer_lacks(listing->result->consumer, counter) ||
        !vmt_selection_has(listing->result->selection, name)) {
        return 0;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(globs); i++) {
        if (strncmp(name, globs[i], strlen(globs[i]) - 1) == 0) {
            if (listing->globs & 1U << i) {
                return 0;
            }
            listing->globs |= 1U << i;
            name = globs[i];
        }
    }
    if (listing->out != NULL) {
        fprintf(listing->out, listing->json ? "%s\"%s\"" : "%s%s",
                listing->printed ? ", " : "", name);
    }
    listing->printed++;
    return 0;
}

// Without `out`, it only counts them.
static int
list_unavailable(FILE *out, const struct vmt_result *result, bool json)
{
    Listing listing = {out, result, json};
    if (vmt_wants_any(vmt_wants_common(result->consumer->wants,
                                       result->consumer->unserved))) {
        vmt_counters_list(&vmt_builtin_layout,
                          vmt_selection_may_have_pairs(result->selection),
                          print_unavailable, &listing);
    }
    return listing.printed;
}

static int
print_warning(enum problem_code code, const char *warning, void *context)
{
    Listing *listing = context;
    if (!listing->json) {
        fprintf(listing->out, "vmtally: warning: %s\n", warning);
        return 0;
    }
    fputs(listing->printed++ ? ", " : "", listing->out);
    text_put_json(listing->out, warning);
    return 0;
}

static int
print_problem(enum problem_code code, const char *warning, void *context)
{
    Listing *listing = context;
    fputs(listing->printed++ ? ", " : "", listing->out);
    json_put_problem(listing->out, code, warning);
    return 0;
}

static void
print_warnings(FILE *out, const struct vmt_result *result, bool json,
               vmt_warning_visitor *print)
{
    Listing listing = {out, result, json, 0};
    if (result->consumer->lost_counts) {
        __u32 flags = result->consumer->loss_flags;
        enum problem_code code = PROBLEM_NO_MEMORY;
        const char *cause = VMT_LACKED_MEMORY;
        if (flags & VMT_BLOCK_DISTURBED) {
            code = PROBLEM_HOOK_CHANGED;
            cause = VMT_DISTURBED;
        }
        else if (flags & VMT_BLOCK_UNSEEN_TASKS) {
            code = PROBLEM_LOST_COUNTS;
            cause = VMT_UNSEEN_TASKS;
        }
        char warning[256];
        snprintf(warning, sizeof(warning), "process %d %s", getpid(), cause);
        print(code, warning, &listing);
    }
    if (list_unavailable(NULL, result, json)) {
        bool lacks_tool = VMT_WANTED(&result->consumer->unserved, PY_START);
        char warning[256];
        snprintf(warning, sizeof(warning), "stock CPython %s %s",
                 result->python,
                 lacks_tool ? VMT_NEEDS_A_TOOL : VMT_NEEDS_THE_VM);
        print(lacks_tool ? PROBLEM_NEEDS_TOOL_ID : PROBLEM_NEEDS_VM, warning,
              &listing);
    }
    struct vmt_wants served =
        vmt_wants_without(result->consumer->wants, result->consumer->unserved);
    vmt_warnings_of_events(vmt_wants_mask(&served), result->events, print,
                           &listing);
}

void
vmt_print_json(FILE *out, void *context)
{
    const struct vmt_result *result = context;
    const struct vmt_window *window = &result->window;
    char host[256] = "";
    (void)gethostname(host, sizeof(host) - 1);

    fputs("{\"format\": \"vmtally\", \"version\": 1,\n \"interpreters\": [",
          out);
    print_interpreter(out, result->python);
    fputs("],\n \"host\": ", out);
    text_put_json(out, host);
    fputs(", \"labels\": {},\n \"selected\": [", out);
    const char *term;
    for (size_t i = 0; (term = vmt_selection_term(result->selection, i));
         i++) {
        fputs(i ? ", " : "", out);
        text_put_json(out, term);
    }
    fprintf(out, "],\n \"command\": %s", result->command);
    json_put_times(out, ",\n ", result->started,
                   window->to_ns - window->from_ns);
    json_put_windows(out, ",\n ", window, 1);
    fputs(", \"processes\": 1,\n \"counts\": {", out);
    print_counters(out, result, true);
    fputs("},\n \"by\": [], \"rows\": [], \"unattributed\": {},\n"
          " \"unavailable\": [",
          out);
    list_unavailable(out, result, true);
    fprintf(out, "], \"exact\": %s, \"warnings\": [",
            result->consumer->lost_counts ? "false" : "true");
    print_warnings(out, result, true, print_warning);
    fputs("], \"problems\": [", out);
    print_warnings(out, result, true, print_problem);
    fputs("]}\n", out);
}

void
vmt_print_table(FILE *out, void *context)
{
    const struct vmt_result *result = context;
    // printf("%f") would follow the program's locale.
    long long microseconds =
        (result->window.to_ns - result->window.from_ns) / 1000;
    fprintf(out, "\nvmtally: process %d, %lld.%06lld seconds\n\n", getpid(),
            microseconds / 1000000, microseconds % 1000000);
    print_counters(out, result, false);
    if (list_unavailable(NULL, result, false)) {
        fputs("\nunavailable: ", out);
        list_unavailable(out, result, false);
        fputc('\n', out);
    }
    print_warnings(out, result, false, print_warning);
}
