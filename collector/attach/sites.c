#include <errno.h>
#include <stdio.h>

#include <vmtally/lanes.h>

#include "attach/uprobes.h"
#include "cli/message.h"
#include "util/array.h"

struct selector {
    const char *name;
    uint32_t wants;
};

#define AS_NAME(ID, name, text) #name,
#define AS_GROUP(ID, name, wants) {"want_" #name, wants},
#define AS_SELECTOR(ID, name, text) {"want_" #name, VMT_WANT(ID)},

static const char *const probe_names[] = {VMT_PROBES(AS_NAME)};
static const struct selector selectors[] = {VMT_WANT_GROUPS(AS_GROUP) VMT_WANTS(AS_SELECTOR)};

int sites_add(struct sites *sites, const char *provider, const char *name, uint64_t cookie)
{
    const struct probe *probe = binary_probe(sites->binary, provider, name);

    if (!probe)
        return message_error(-EBADMSG, "%s lacks the probe %s:%s; rebuild or reinstall it",
                             sites->binary->path, provider, name);
    if (sites->count == SITES_LIMIT)
        return message_error(-E2BIG, "more than %d probes are wanted at once", SITES_LIMIT);
    sites->probes[sites->count] = probe;
    sites->cookies[sites->count++] = cookie;
    return 0;
}

int sites_add_probe(struct sites *sites, enum vmt_probe probe, uint64_t cookie)
{
    return sites_add(sites, VMT_PROVIDER, probe_names[probe], cookie);
}

int sites_add_selectors(struct sites *sites, uint32_t wants, uint64_t cookie)
{
    uint32_t missing = wants;
    int err = 0;

    for (size_t i = 0; !err && i < ARRAY_LENGTH(selectors); i++) {
        if (selectors[i].wants & ~wants || !(selectors[i].wants & missing))
            continue;
        missing &= ~selectors[i].wants;
        err = sites_add(sites, VMT_BATCH_PROVIDER, selectors[i].name, cookie);
    }
    return err;
}

int sites_add_follow(struct sites *sites, int follow, uint64_t cookie)
{
    char name[32];

    snprintf(name, sizeof(name), "follow_%d", follow);
    return sites_add(sites, VMT_BATCH_PROVIDER, name, cookie);
}
