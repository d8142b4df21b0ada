#include "elf/notes.h"

#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "elf/file.h"

#define NT_STAPSDT 3

#if defined(__x86_64__)
static const char *const registers[] = {"%rdi", "%rsi", "%rdx", "%rcx", "%r8", "%r9"};
#elif defined(__aarch64__)
static const char *const registers[] = {"x0", "x1", "x2", "x3", "x4", "x5"};
#else
#error "vmtally knows the calling conventions of x86-64 and AArch64 only"
#endif

struct cursor {
    const char *at;
    size_t left;
};

/* These return NULL if the bytes run out. */
static const char *take(struct cursor *cursor, size_t size)
{
    const char *start = cursor->at;

    if (size > cursor->left)
        return NULL;
    cursor->at += size;
    cursor->left -= size;
    return start;
}

static const char *take_text(struct cursor *cursor)
{
    return take(cursor, strnlen(cursor->at, cursor->left) + 1);
}

static bool parse_description(struct cursor cursor, struct note *note)
{
    uint64_t addresses[3]; /* the probe, a base that only prelink used, the semaphore */
    const char *start = take(&cursor, sizeof(addresses));

    if (!start)
        return false;
    memcpy(addresses, start, sizeof(addresses));
    note->address = addresses[0];
    note->semaphore = addresses[2];
    note->provider = take_text(&cursor);
    note->name = take_text(&cursor);
    note->arguments = take_text(&cursor);
    return note->provider && note->name && note->arguments;
}

int notes_visit(Elf *elf, note_visitor *visit, void *context)
{
    struct elf_notes notes = elf_notes(elf, ".note.stapsdt");
    struct cursor description;
    struct note note;
    int err = 0;

    while (!err &&
           (description.at = elf_next_note(&notes, "stapsdt", NT_STAPSDT, &description.left)))
        err = parse_description(description, &note) ? visit(&note, context) : -EBADMSG;
    if (!err && (!notes.data || notes.next < notes.data->d_size))
        return -EBADMSG;
    return err;
}

static bool skip(const char **text, const char *prefix)
{
    size_t length = strlen(prefix);

    if (strncmp(*text, prefix, length) != 0)
        return false;
    *text += length;
    return true;
}

bool note_has_call_arguments(const struct note *note, unsigned count)
{
    const char *text = note->arguments;

    if (count > ARRAY_LENGTH(registers))
        return false;
    for (unsigned i = 0; i < count; i++) {
        if (i && !skip(&text, " "))
            return false;
        skip(&text, "-");
        if (!skip(&text, "8@") || !skip(&text, registers[i]))
            return false;
    }
    return !*text;
}
