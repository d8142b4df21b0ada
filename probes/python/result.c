// This runs after the interpreter has gone, so it uses no Python objects.
#include "Python.h"

#include "python/result.h"
#include "runtime/text.h"
#include "vmtally/problems.h"

#include <link.h>

static void
print_string(FILE *out, const char *utf8)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)utf8; *c; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\') {
            fprintf(out, "\\u%04x", *c);
        }
        else {
            fputc(*c, out);
        }
    }
    fputc('"', out);
}

static void
print_wide(FILE *out, const wchar_t *wide)
{
    char buffer[VMT_TEXT_LIMIT];
    struct vmt_text_buffer text = VMT_TEXT(buffer);
    vmt_text_add_wide(&text, wide);
    print_string(out, vmt_text_end(&text));
}

// For bytes from the system, which need not be UTF-8.
static void
print_bytes(FILE *out, const char *bytes)
{
    wchar_t *wide = Py_DecodeLocale(bytes, NULL);
    print_wide(out, wide ? wide : L"");
    PyMem_RawFree(wide);
}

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
        fputs(i ? ", " : "", out);
        print_wide(out, argv[i]);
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
print_build_id(FILE *out, const char *notes, size_t size)
{
    for (const char *at = notes; at + sizeof(ElfW(Nhdr)) < notes + size;) {
        const ElfW(Nhdr) *note = (const void *)at;
        const char *id =
            at + sizeof(*note) + _Py_SIZE_ROUND_UP(note->n_namesz, 4);
        bool found = note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4;
        for (size_t i = 0; found && i < note->n_descsz; i++) {
            fprintf(out, "%02x", (unsigned char)id[i]);
        }
        at = id + _Py_SIZE_ROUND_UP(note->n_descsz, 4);
    }
}

static bool
holds_python(const struct dl_phdr_info *file)
{
    for (int i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)&Py_Version - start < segment->p_memsz) {
            return true;
        }
    }
    return false;
}

static int
print_interpreter(struct dl_phdr_info *file, size_t size, void *out)
{
    if (!holds_python(file)) {
        return 0;
    }
    char *path = realpath(
        file->dlpi_name[0] ? file->dlpi_name : "/proc/self/exe", NULL);
    fputs("\"path\": ", out);
    print_bytes(out, path ? path : file->dlpi_name);
    free(path);
    fputs(", \"build_id\": \"", out);
    for (int i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE) {
            print_build_id(out, (char *)(file->dlpi_addr + segment->p_vaddr),
                           segment->p_memsz);
        }
    }
    fputc('"', out);
    return 1;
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
    print_string(listing->out, warning);
    return 0;
}

static int
print_problem(enum problem_code code, const char *warning, void *context)
{
    Listing *listing = context;
    fprintf(listing->out,
            "%s{\"code\": \"%s\", \"text\": ", listing->printed++ ? ", " : "",
            problem_name(code));
    print_string(listing->out, warning);
    fputc('}', listing->out);
    return 0;
}

static void
print_warnings(FILE *out, const struct vmt_result *result, bool json,
               vmt_warning_visitor *print)
{
    Listing listing = {out, result, json, 0};
    if (result->consumer->lost_counts) {
        char warning[256];
        snprintf(warning, sizeof(warning), "process %d %s", getpid(),
                 result->consumer->was_disturbed ? VMT_DISTURBED
                                                 : VMT_LACKED_MEMORY);
        print(result->consumer->was_disturbed ? PROBLEM_HOOK_CHANGED
                                              : PROBLEM_NO_MEMORY,
              warning, &listing);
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

// printf("%f") would follow the program's locale.
static void
print_seconds(FILE *out, const struct vmt_window *window)
{
    long long microseconds = (window->to_ns - window->from_ns) / 1000;
    fprintf(out, "%lld.%06lld", microseconds / 1000000,
            microseconds % 1000000);
}

void
vmt_print_json(FILE *out, void *context)
{
    const struct vmt_result *result = context;
    char host[256] = "", started[32];
    struct tm utc;
    (void)gethostname(host, sizeof(host) - 1);
    strftime(started, sizeof(started), "%Y-%m-%dT%H:%M:%SZ",
             gmtime_r(&result->started, &utc));

    fprintf(out,
            "{\"format\": \"vmtally\", \"version\": 1,\n \"interpreters\": "
            "[{\"version\": \"%s\", ",
            result->python);
    dl_iterate_phdr(print_interpreter, out);
    fputs("}],\n \"host\": ", out);
    print_bytes(out, host);
    fputs(", \"labels\": {},\n \"selected\": [", out);
    const char *term;
    for (size_t i = 0; (term = vmt_selection_term(result->selection, i));
         i++) {
        fputs(i ? ", " : "", out);
        print_string(out, term);
    }
    fprintf(out, "],\n \"command\": %s,\n \"started\": \"%s\", \"seconds\": ",
            result->command, started);
    print_seconds(out, &result->window);
    fprintf(out, ",\n \"windows\": [\"" VMT_WINDOW_TEXT "\"]",
            result->window.source, result->window.from_ns,
            result->window.to_ns);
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
    fprintf(out, "\nvmtally: process %d, ", getpid());
    print_seconds(out, &result->window);
    fputs(" seconds\n\n", out);
    print_counters(out, result, false);
    if (list_unavailable(NULL, result, false)) {
        fputs("\nunavailable: ", out);
        list_unavailable(out, result, false);
        fputc('\n', out);
    }
    print_warnings(out, result, false, print_warning);
}
