// This runs after the interpreter has gone, so it uses no Python objects.
#include "Python.h"

#include "result.h"
#include "text.h"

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
    Text text = TEXT(buffer);
    _PyVmtally_AddWide(&text, wide);
    print_string(out, _PyVmtally_EndText(&text));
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
_PyVmtally_CommandAsJSON(const PyWideStringList *argv)
{
    char *json = NULL;
    size_t size;
    FILE *out = open_memstream(&json, &size);
    if (out == NULL) {
        return NULL;
    }
    fputc('[', out);
    for (Py_ssize_t i = 0; i < argv->length; i++) {
        fputs(i ? ", " : "", out);
        print_wide(out, argv->items[i]);
    }
    fputc(']', out);
    fclose(out);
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
holds_us(const struct dl_phdr_info *file)
{
    for (int i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)&vmt_builtin_schema - start < segment->p_memsz) {
            return true;
        }
    }
    return false;
}

static int
print_interpreter(struct dl_phdr_info *file, size_t size, void *out)
{
    if (!holds_us(file)) {
        return 0;
    }
    char *path = realpath(
        file->dlpi_name[0] ? file->dlpi_name : "/proc/self/exe", NULL);
    fputs("{\"path\": ", out);
    print_bytes(out, path ? path : file->dlpi_name);
    free(path);
    fputs(", \"version\": \"" PY_VERSION "\", \"build_id\": \"", out);
    for (int i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE) {
            print_build_id(out, (char *)(file->dlpi_addr + segment->p_vaddr),
                           segment->p_memsz);
        }
    }
    fputs("\"}", out);
    return 1;
}

typedef struct {
    FILE *out;
    const Result *result;
    bool json;
    int printed;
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
print_counters(FILE *out, const Result *result, bool json)
{
    Listing listing = {out, result, json, 0};
    bool pairs = vmt_selection_wants(result->selection) & VMT_WANT(OPCODES);
    vmt_counters_visit(&vmt_builtin_schema, &result->totals->counts,
                       pairs ? &result->totals->pairs : NULL, print_counter,
                       &listing);
}

static void
print_warnings(FILE *out, const Result *result, const char *before,
               const char *between, const char *after)
{
    uint32_t wants = vmt_selection_wants(result->selection);
    const char *warnings[] = {
        result->exact ? NULL : "memory ran out, so some counts are short",
        result->other_events ? "events that were not selected were switched "
                               "on, and they change specialization"
                             : NULL,
        wants & VMT_WANTS_INSTRUMENTED &&
                wants & (VMT_WANT(OPCODES) | VMT_WANT(SPEC))
            ? "the selected events undo specialization, which shows in the "
              "opcode and specialization counts"
            : NULL,
    };
    int printed = 0;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(warnings); i++) {
        if (warnings[i] != NULL) {
            fprintf(out, "%s%s%s%s", printed++ ? between : "", before,
                    warnings[i], after);
        }
    }
}

// printf("%f") would follow the program's locale.
static void
print_seconds(FILE *out, double seconds)
{
    long long microseconds = (long long)(seconds * 1e6);
    fprintf(out, "%lld.%06lld", microseconds / 1000000,
            microseconds % 1000000);
}

void
_PyVmtally_PrintJSON(FILE *out, void *context)
{
    const Result *result = context;
    char host[256] = "", started[32];
    struct tm utc;
    (void)gethostname(host, sizeof(host) - 1);
    strftime(started, sizeof(started), "%Y-%m-%dT%H:%M:%SZ",
             gmtime_r(&result->started, &utc));

    fputs("{\"format\": \"vmtally\", \"version\": 1,\n \"interpreters\": [",
          out);
    dl_iterate_phdr(print_interpreter, out);
    fputs("],\n \"host\": ", out);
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
    print_seconds(out, result->seconds);
    fputs(", \"processes\": 1,\n \"counts\": {", out);
    print_counters(out, result, true);
    fprintf(out,
            "},\n \"by\": [], \"rows\": [], \"unattributed\": {},\n"
            " \"unavailable\": [], \"exact\": %s, \"warnings\": [",
            result->exact ? "true" : "false");
    print_warnings(out, result, "\"", ", ", "\"");
    fputs("]}\n", out);
}

void
_PyVmtally_PrintTable(FILE *out, void *context)
{
    const Result *result = context;
    fprintf(out, "\nvmtally: process %d, ", getpid());
    print_seconds(out, result->seconds);
    fputs(" seconds\n\n", out);
    print_counters(out, result, false);
    print_warnings(out, result, "vmtally: warning: ", "", "\n");
}
