#include "vmtally/layout.h"

#include <string.h>

unsigned vmt_layout_want(const struct vmt_layout *layout, const char *name)
{
    for (unsigned want = 0; want < layout->wants.length; want++) {
        if (strcmp(layout->wants.at[want].name, name) == 0)
            return want;
    }
    return VMT_NO_WANT;
}

struct vmt_wants vmt_wants_translate(const struct vmt_layout *from, struct vmt_wants wants,
                                     const struct vmt_layout *to)
{
    struct vmt_wants translated = {{0}};

    for (unsigned want = 0; want < from->wants.length; want++) {
        if (vmt_wants_has(&wants, want))
            vmt_wants_add(&translated, vmt_layout_want(to, from->wants.at[want].name));
    }
    return translated;
}

struct vmt_wants vmt_layout_wants(const struct vmt_layout *layout, __u32 flag)
{
    struct vmt_wants wants = {{0}};

    for (unsigned want = 0; want < layout->wants.length; want++) {
        if (layout->wants.at[want].flags & flag)
            vmt_wants_add(&wants, want);
    }
    return wants;
}
