#include <errno.h>
#include <stdio.h>

#include <vmtally/protocol.h>

#include "attach/uprobes.h"
#include "base/array.h"
#include "base/message.h"

struct selector {
    const char *name;
    uint32_t wants;
};

#define AS_NAME(ID, name, text) #name,
#define AS_GROUP(ID, name, wants) {"want_" #name, wants},
#define AS_SELECTOR(ID, name, text) {"want_" #name, VMT_WANT(ID)},

static const char *const probe_names[] = {VMT_PROBES(AS_NAME)};
static const struct selector selectors[] = {VMT_WANT_GROUPS(AS_GROUP) VMT_WANTS(AS_SELECTOR)};

int probe_list_add(struct probe_list *list, const char *provider, const char *name, uint64_t cookie)
{
    const struct probe *probe = binary_probe(list->binary, provider, name);

    if (!probe)
        return message_error(-EBADMSG, "%s lacks the probe %s:%s; rebuild or reinstall it",
                             list->binary->path, provider, name);
    if (list->count == PROBE_LIST_LIMIT)
        return message_error(-E2BIG, "more than %d probes are wanted at once", PROBE_LIST_LIMIT);
    list->probes[list->count] = probe;
    list->cookies[list->count++] = cookie;
    return 0;
}

int probe_list_add_probe(struct probe_list *list, enum vmt_probe probe, uint64_t cookie)
{
    return probe_list_add(list, VMT_PROVIDER, probe_names[probe], cookie);
}

int probe_list_add_selectors(struct probe_list *list, uint32_t wants, uint64_t cookie)
{
    uint32_t missing = wants;
    int err = 0;

    for (size_t i = 0; !err && i < ARRAY_LENGTH(selectors); i++) {
        if (selectors[i].wants & ~wants || !(selectors[i].wants & missing))
            continue;
        missing &= ~selectors[i].wants;
        err = probe_list_add(list, VMT_BATCH_PROVIDER, selectors[i].name, cookie);
    }
    return err;
}

int probe_list_add_follow(struct probe_list *list, int follow, uint64_t cookie)
{
    char name[32];

    snprintf(name, sizeof(name), "follow_%d", follow);
    return probe_list_add(list, VMT_BATCH_PROVIDER, name, cookie);
}
