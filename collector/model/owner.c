#include "model/owner.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"

/* It runs as each COMMAND starts, and stands in for the standard library's. */
#define AGENT_START "/agent/encodings.py"

/* `name` is one of the path's slashes. */
static bool holds_packages(const char *name)
{
    return text_starts_with(name, "/site-packages/") || text_starts_with(name, "/dist-packages/");
}

static bool holds_python(const char *path, const char *name)
{
    if (!text_starts_with(name, "/python3.") || !isdigit((unsigned char)name[strlen("/python3.")]))
        return false;

    const char *parent = memrchr(path, '/', (size_t)(name - path));
    return parent && text_starts_with(parent, "/lib") && strchr(name + 1, '/');
}

/* The slash before the last folder that holds libraries, or NULL. */
static const char *library_folder(const char *path)
{
    const char *folder = NULL;

    for (const char *name = strchr(path, '/'); name; name = strchr(name + 1, '/')) {
        if (holds_packages(name) || holds_python(path, name))
            folder = name;
    }
    return folder;
}

static bool is_launcher(const char *path)
{
    const char *name = strrchr(path, '/');

    return name && name - path >= 4 && text_starts_with(name - 4, "/bin/") && !strchr(name, '.');
}

/* Generated code, such as "<string>", and the launchers in a bin folder count as a package's. */
static enum owner owner_of(const char *path)
{
    const char *folder = library_folder(path);

    if (folder)
        return holds_packages(folder) ? OWNER_PACKAGE : OWNER_PYTHON;
    if (!path[0] || text_starts_with(path, "<frozen ") || text_ends_with(path, AGENT_START))
        return OWNER_PYTHON;
    return path[0] == '<' || is_launcher(path) ? OWNER_PACKAGE : OWNER_USER;
}

const char *owner_library_part(const char *path)
{
    const char *folder = library_folder(path);

    return folder ? strchr(folder + 1, '/') : NULL;
}

char *owner_library_name(const struct stack_frame *frame)
{
    const char *name = owner_library_part(frame->file), *slash = strrchr(frame->file, '/');

    if (frame->kind == FRAME_NATIVE)
        return memory_strdup(slash ? slash + 1 : frame->file);
    if (text_starts_with(frame->file, "<frozen "))
        name = strchr(frame->file, ' ');
    return name ? memory_printf("%.*s", (int)strcspn(name + 1, "/.>"), name + 1) : NULL;
}

bool owner_is_interpreter(const char *path)
{
    const char *name = strrchr(path, '/');

    return name && (text_starts_with(name, "/python") || text_starts_with(name, "/libpython"));
}

bool owner_is_common(const char *path)
{
    static const char *const starts[] = {"[", "libc.", "libc-", "ld-", "libpthread"};
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    for (size_t i = 0; i < ARRAY_LENGTH(starts); i++) {
        if (text_starts_with(name, starts[i]))
            return true;
    }
    return !name[0] || owner_is_interpreter(path);
}

static enum owner owner_among(const struct strings *charge_to, const char *path)
{
    for (size_t i = 0; i < charge_to->count; i++) {
        if (text_path_matches(charge_to->items[i], path))
            return OWNER_USER;
    }
    return charge_to->count ? MIN(owner_of(path), OWNER_PACKAGE) : owner_of(path);
}

struct ownership ownership_find(const struct stacks *stacks, const struct strings *charge_to)
{
    enum owner *owners = memory_alloc(stacks_frame_count(stacks), sizeof(*owners));
    const struct stack **charged = memory_alloc(stacks_count(stacks), sizeof(struct stack *));
    bool any_user = false;

    for (size_t i = 0; i < stacks_frame_count(stacks); i++) {
        const struct stack_frame *frame = stacks_frame_at(stacks, i);

        owners[i] =
            frame->kind == FRAME_NATIVE ? OWNER_PYTHON : owner_among(charge_to, frame->file);
        any_user |= owners[i] == OWNER_USER;
    }
    for (size_t i = 0; i < stacks_count(stacks); i++) {
        const struct stack *stack = stacks_at(stacks, i);
        const struct stack *outer = stack->caller ? charged[stack->caller->number] : stack;

        charged[i] = owners[stack->frame->number] >= owners[outer->frame->number] ? stack : outer;
    }
    return (struct ownership){owners, charged, any_user};
}

void ownership_release(struct ownership *ownership)
{
    free(ownership->owners);
    free(ownership->charged);
}
