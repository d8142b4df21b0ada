#include "attach/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd_path.h"

#define SEMAPHORE_SHIFT 32 /* of ref_ctr_offset in perf_event_attr.config */

/* BPF_LINK_CREATE's view of union bpf_attr, which older headers lack. */
struct multi_request {
    uint32_t program;
    uint32_t target;
    uint32_t attach_type;
    uint32_t link_flags;
    uint64_t path;
    uint64_t offsets;
    uint64_t semaphores;
    uint64_t cookies;
    uint32_t count;
    uint32_t flags;
    int32_t pid;
    uint32_t padding;
};

static int request_multi(int program, const char *path, struct multi_request request)
{
    long link;

    request.program = (uint32_t)program;
    request.attach_type = LINK_UPROBE_MULTI;
    request.path = (uintptr_t)path;
    link = syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
    return link < 0 ? -errno : (int)link;
}

int link_multi(int program, const struct probe_list *list, pid_t pid)
{
    uint64_t offsets[PROBE_LIST_LIMIT], semaphores[PROBE_LIST_LIMIT];
    char path[FD_PATH_SIZE];

    for (unsigned i = 0; i < list->count; i++) {
        offsets[i] = list->probes[i].offset;
        semaphores[i] = list->probes[i].semaphore;
    }
    return request_multi(program, fd_path(path, list->binary->fd),
                         (struct multi_request){.offsets = (uintptr_t)offsets,
                                                .semaphores = (uintptr_t)semaphores,
                                                .cookies = (uintptr_t)list->cookies,
                                                .count = list->count,
                                                .pid = pid});
}

/* A kernel that has these links refuses a folder with EBADF. The first ones took a PID
 * for one thread; the change that mended this also began to refuse a negative PID. */
bool link_multi_works(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = LINK_UPROBE_MULTI);
    int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, 2, &options);
    const uint64_t offset = 0;
    struct multi_request request = {.offsets = (uintptr_t)&offset, .count = 1};
    bool works;

    if (program < 0)
        return false;
    works = request_multi(program, "/", request) == -EBADF;
    request.pid = -1;
    works = works && request_multi(program, "/", request) == -EINVAL;
    close(program);
    return works;
}

static int uprobe_event_type(void)
{
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
    char line[16] = "";

    if (!file)
        return -EOPNOTSUPP;
    if (!fgets(line, sizeof(line), file))
        line[0] = '\0';
    fclose(file);
    return line[0] ? (int)strtol(line, NULL, 10) : -EOPNOTSUPP;
}

static int open_event(const char *path, const struct probe *probe, pid_t pid)
{
    int type = uprobe_event_type();
    struct perf_event_attr event = {
        .size = sizeof(event),
        .type = (uint32_t)type,
        .config = probe->semaphore << SEMAPHORE_SHIFT,
        .uprobe_path = (uintptr_t)path,
        .probe_offset = probe->offset,
    };
    long fd;

    if (type < 0)
        return type;
    /* An event for all processes must name a CPU, but its program runs on every one. */
    fd = syscall(SYS_perf_event_open, &event, pid ? pid : -1, pid ? -1 : 0, -1,
                 PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

int link_perf(int program, const struct probe_list *list, unsigned index, pid_t pid)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = list->cookies[index]);
    char path[FD_PATH_SIZE];
    int event = open_event(fd_path(path, list->binary->fd), &list->probes[index], pid), link;

    if (event < 0)
        return event;
    link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
    close(event);
    return link;
}

int link_pins_open(void)
{
    int context, pins = -1;

    /* A filter that lets us use BPF may still kill us for these calls. */
    if (prctl(PR_GET_SECCOMP) || (context = (int)syscall(SYS_fsopen, "bpf", FSOPEN_CLOEXEC)) < 0)
        return -EPERM;
    if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
        pins = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    close(context);
    return pins < 0 ? -EPERM : pins;
}

uint32_t link_pin(int link, int pins)
{
    struct bpf_link_info info = {0};
    __u32 size = sizeof(info);
    char folder[FD_PATH_SIZE], path[2 * FD_PATH_SIZE];

    snprintf(path, sizeof(path), "%s/%d", fd_path(folder, pins), link);
    return bpf_obj_get_info_by_fd(link, &info, &size) || bpf_obj_pin(link, path) ? 0 : info.id;
}

bool link_exists(uint32_t id)
{
    __u32 next;

    return id && !bpf_link_get_next_id(id - 1, &next) && next == id;
}

/* Privileges are checked before the path is looked up. */
bool link_perf_works(void)
{
    const struct probe nowhere = {0};

    return open_event("/proc/self/none", &nowhere, 0) == -ENOENT;
}
