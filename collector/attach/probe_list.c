#include "attach/probe_list.h"

#include <errno.h>
#include <stdio.h>

#include <vmtally/protocol.h>

#include "base/array.h"
#include "base/message.h"

struct selector {
    const char *name;
    uint32_t wants;
};

#define AS_NAME(ID, name, text) #name,
#define AS_GROUP(ID, name, wants) {"want_" #name, wants},

static const char *const probe_names[] = {VMT_PROBES(AS_NAME)};
static const struct selector groups[] = {VMT_WANT_GROUPS(AS_GROUP)};

static int add(struct probe_list *list, const struct probe *probe, uint64_t cookie)
{
    if (list->count == PROBE_LIST_LIMIT)
        return message_error(-E2BIG, "more than %d probes are wanted at once", PROBE_LIST_LIMIT);
    list->probes[list->count] = *probe;
    list->cookies[list->count++] = cookie;
    return 0;
}

int probe_list_add(struct probe_list *list, const char *provider, const char *name, uint64_t cookie)
{
    const struct probe *probe = binary_probe(list->binary, provider, name);

    if (!probe)
        return message_error(-EBADMSG, "%s lacks the probe %s:%s; rebuild or reinstall it",
                             list->binary->path, provider, name);
    return add(list, probe, cookie);
}

int probe_list_add_probe(struct probe_list *list, enum vmt_probe probe, uint64_t cookie)
{
    return probe_list_add(list, VMT_PROVIDER, probe_names[probe], cookie);
}

uint64_t probe_list_present(const struct binary *binary)
{
    uint64_t present = 0;

    for (enum vmt_probe probe = 0; probe < VMT_PROBE_COUNT; probe++)
        present |= binary_probe(binary, VMT_PROVIDER, probe_names[probe]) ? 1ULL << probe : 0;
    return present;
}

static struct vmt_wants in_numbers_of(const struct binary *binary, uint32_t mask)
{
    return vmt_wants_translate(&vmt_builtin_layout, VMT_WANTS_OF(mask), binary->layout);
}

int probe_list_add_selectors(struct probe_list *list, struct vmt_wants wants, uint64_t cookie)
{
    const struct vmt_layout *layout = list->binary->layout;
    struct vmt_wants ours = vmt_wants_translate(layout, wants, &vmt_builtin_layout);
    int err = 0;

    for (size_t i = 0; !err && i < ARRAY_LENGTH(groups); i++) {
        if (groups[i].wants & ~vmt_wants_mask(&ours))
            continue;
        wants = vmt_wants_without(wants, in_numbers_of(list->binary, groups[i].wants));
        err = probe_list_add(list, VMT_BATCH_PROVIDER, groups[i].name, cookie);
    }
    for (unsigned want = 0; !err && want < layout->wants.length; want++) {
        char name[sizeof("want_") + sizeof(layout->wants.at->name)];

        snprintf(name, sizeof(name), "want_%s", layout->wants.at[want].name);
        if (vmt_wants_has(&wants, want))
            err = probe_list_add(list, VMT_BATCH_PROVIDER, name, cookie);
    }
    return err;
}

int probe_list_add_follow(struct probe_list *list, int follow, uint32_t marked,
                          struct vmt_wants wants, uint64_t cookie)
{
    struct vmt_wants rest = vmt_wants_without(wants, in_numbers_of(list->binary, marked));
    char name[32];
    int err = 0;

    for (unsigned want = 0; !err && want < list->binary->layout->wants.length; want++) {
        struct probe probe;

        if (!vmt_wants_has(&rest, want))
            continue;
        if (!binary_followed(list->binary, follow, want, &probe))
            return message_error(-EBADMSG, "%s %s", list->binary->path, binary_strerror(-EBADMSG));
        err = add(list, &probe, cookie);
    }
    snprintf(name, sizeof(name), "follow_%d", follow);
    return err ? err : probe_list_add(list, VMT_BATCH_PROVIDER, name, cookie);
}
