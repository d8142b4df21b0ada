#include "layout/declaration.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "layout/validity.h"

#define ENTRIES_LIMIT 8192 /* of any list */

/* X(KIND, member) */
#define LISTS(X)                                                                                   \
    X(WANTS, wants)                                                                                \
    X(GROUPS, groups)                                                                              \
    X(COUNTERS, counters)                                                                          \
    X(TERMS, terms)                                                                                \
    X(OPCODES, opcodes)                                                                            \
    X(FAMILIES, families)                                                                          \
    X(FAILURE_KINDS, failure_kinds)                                                                \
    X(MISS_REASONS, miss_reasons)

/* A copy in which each entry has the size that we know: cut, or filled up with zeros. */
static void *copy_entries(const void *entries, size_t length, size_t their_size, size_t our_size)
{
    char *copy = memory_alloc(length + 1, our_size);

    for (size_t i = 0; i < length; i++)
        memcpy(copy + i * our_size, (const char *)entries + i * their_size,
               MIN(their_size, our_size));
    return copy;
}

static int take_list(struct vmt_layout *layout, struct vmt_list list, const void *entries)
{
#define TAKE(KIND, member)                                                                         \
    case VMT_LIST_##KIND:                                                                          \
        if (layout->member.at || list.length > ENTRIES_LIMIT)                                      \
            return -EBADMSG;                                                                       \
        layout->member.at =                                                                        \
            copy_entries(entries, list.length, list.entry_size, sizeof(*layout->member.at));       \
        layout->member.length = list.length;                                                       \
        return 0;

    switch (list.kind) {
        LISTS(TAKE)
    default:
        return 0;
    }
}

static int take_lists(struct vmt_layout *layout, const char *bytes, size_t size)
{
    struct vmt_list list;
    int err = 0;

    while (!err && size) {
        size_t total;

        if (size < sizeof(list))
            return -EBADMSG;
        memcpy(&list, bytes, sizeof(list));
        total = (size_t)list.length * list.entry_size;
        if (total > size - sizeof(list))
            return -EBADMSG;
        err = take_list(layout, list, bytes + sizeof(list));
        bytes += sizeof(list) + total;
        size -= sizeof(list) + total;
    }
    return err;
}

static int read_declaration(const char *bytes, size_t size, const struct vmt_layout **read)
{
    struct vmt_layout *layout = memory_alloc(1, sizeof(*layout));
    struct vmt_declaration header;
    int err;

    *read = layout;
    memcpy(&header, bytes, sizeof(header));
    if (header.size < sizeof(header) || header.size > size)
        return -EBADMSG;
    layout->header = copy_entries(bytes, 1, header.size, sizeof(header));
    err = take_lists(layout, bytes + header.size, size - header.size);
    return err || layout_is_valid(layout) ? err : -EBADMSG;
}

int layout_read(const void *section, size_t size, const struct vmt_layout **layout)
{
    struct vmt_declaration header = {0};
    int err;

    *layout = NULL;
    memcpy(&header, section, MIN(size, sizeof(header)));
    if (header.magic != VMT_BLOCK_MAGIC)
        return -EBADMSG;
    if (header.version != VMT_LAYOUT_VERSION)
        return -EPROTO;
    err = size < sizeof(header) ? -EBADMSG : read_declaration(section, size, layout);
    if (err) {
        layout_free(*layout);
        *layout = NULL;
    }
    return err;
}

void layout_free(const struct vmt_layout *layout)
{
    if (!layout)
        return;
#define FREE(KIND, member) free((void *)layout->member.at);
    LISTS(FREE)
    free((void *)layout->header);
    free((void *)layout);
}
