#include "present/tables/paths.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/interner.h"
#include "base/text.h"
#include "model/owner.h"

#define ELLIPSIS "..."

struct shortener {
    char folder[PATH_MAX]; /* the current one, or "" */
    struct interner paths;
    struct interner endings;
    struct interner shared; /* the endings that several paths have */
};

/* The part to keep. A library's starts with a slash, and gets the ellipsis. */
static const char *ending_of(const struct shortener *shortener, const char *path)
{
    size_t length = strlen(shortener->folder);
    const char *ending = owner_library_part(path);

    if (ending)
        return ending;
    if (length > 1 && text_starts_with(path, shortener->folder) && path[length] == '/')
        return path + length + strspn(path + length, "/");
    return path;
}

/* Without its line. */
static size_t length_of(const struct entry *entry, const char *part)
{
    const char *colon = isnan(entry->value) ? NULL : strrchr(part, ':');

    return colon ? (size_t)(colon - part) : strlen(part);
}

static void note(struct shortener *shortener, struct entry *entry)
{
    const char *ending = ending_of(shortener, entry->text);
    size_t length = length_of(entry, ending);
    uint32_t known = shortener->paths.count;
    uint32_t number;

    if (interner_add(&shortener->paths, entry->text, length_of(entry, entry->text)) == known)
        interner_add(interner_find(&shortener->endings, ending, length, &number)
                         ? &shortener->shared
                         : &shortener->endings,
                     ending, length);
}

static void shorten(struct shortener *shortener, struct entry *entry)
{
    const char *ending = ending_of(shortener, entry->text);
    const char *mark = ending[0] == '/' ? ELLIPSIS : "";
    uint32_t number;

    if (ending == entry->text ||
        interner_find(&shortener->shared, ending, length_of(entry, ending), &number))
        return;
    /* What goes is longer than the mark. */
    memmove(mempcpy(entry->text, mark, strlen(mark)), ending, strlen(ending) + 1);
}

static void visit_paths(struct document *document, struct shortener *shortener,
                        void (*visit)(struct shortener *, struct entry *))
{
    for (size_t i = 0; !document->error && i < document->table_count; i++) {
        const struct table *table = &document->tables[i];

        for (size_t j = 0; j < table->entry_count; j++) {
            if (table->columns[j % table->column_count].type == COLUMN_PATH)
                visit(shortener, &table->entries[j]);
        }
    }
}

void paths_shorten(struct document *document)
{
    struct shortener shortener = {0};

    if (!getcwd(shortener.folder, sizeof(shortener.folder)))
        shortener.folder[0] = '\0';
    visit_paths(document, &shortener, note);
    visit_paths(document, &shortener, shorten);
    interner_clear(&shortener.paths);
    interner_clear(&shortener.endings);
    interner_clear(&shortener.shared);
}
