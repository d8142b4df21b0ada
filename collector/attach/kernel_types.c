#include "attach/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/fd_path.h"
#include "base/memory.h"
#include "base/strings.h"

static struct btf *kernel;
static int file = -1; /* libbpf takes types only from a file, which it reads as it loads */

struct excerpt {
    struct btf *types;
    __u32 *ids; /* by the kernel's ID; 0 until the type is copied */
};

const struct bpf_object_open_opts *kernel_types_options(void)
{
    static char path[FD_PATH_SIZE];
    static const struct bpf_object_open_opts options = {sizeof(options), .btf_custom_path = path};
    struct rlimit size;

    if (file < 0 && !getrlimit(RLIMIT_FSIZE, &size) && size.rlim_cur == RLIM_INFINITY)
        file = memfd_create("vmtally-types", MFD_CLOEXEC);
    if (file >= 0 && !access(fd_path(path, file), R_OK))
        return &options;
    kernel_types_release();
    return NULL;
}

static __u32 copy(struct excerpt *excerpt, __u32 id)
{
    if (id && !excerpt->ids[id]) {
        int added = btf__add_type(excerpt->types, kernel, btf__type_by_id(kernel, id));

        if (added < 0)
            memory_exhausted();
        excerpt->ids[id] = (__u32)added;
    }
    return excerpt->ids[id];
}

/* Where a type refers to its nth part, or NULL. No relocation looks through a pointer. */
static __u32 *part_of(const struct btf *types, __u32 id, unsigned n)
{
    struct btf_type *type = (struct btf_type *)btf__type_by_id(types, id);

    if (btf_is_composite(type))
        return n < btf_vlen(type) ? &btf_members(type)[n].type : NULL;
    if (btf_is_array(type) && n < 2)
        return n ? &btf_array(type)->index_type : &btf_array(type)->type;
    if (btf_is_ptr(type))
        type->type = 0;
    return !n && (btf_is_typedef(type) || btf_is_mod(type)) ? &type->type : NULL;
}

static const char *name_of(const struct btf *types, __u32 id)
{
    const struct btf_type *type = btf__type_by_id(types, id);
    bool is_named = btf_is_composite(type) || btf_is_typedef(type) || btf_is_any_enum(type);

    return is_named && type->name_off ? btf__name_by_offset(types, type->name_off) : NULL;
}

static void copy_named(struct excerpt *excerpt, const struct btf *ours)
{
    struct strings names = {0};
    const char *name;

    for (__u32 id = 1; id < btf__type_cnt(ours); id++) {
        if ((name = name_of(ours, id))) {
            char *plain = memory_strdup(name), *variant = strstr(plain, "___");

            if (variant)
                *variant = '\0';
            strings_insert(&names, plain);
            free(plain);
        }
    }
    for (__u32 id = 1; id < btf__type_cnt(kernel); id++) {
        if ((name = name_of(kernel, id)) && strings_contains(&names, name))
            copy(excerpt, id);
    }
    strings_clear(&names);
}

static int write_excerpt(const struct btf *ours)
{
    struct excerpt excerpt = {memory_check(btf__new_empty()),
                              memory_alloc(btf__type_cnt(kernel), sizeof(*excerpt.ids))};
    const void *bytes;
    __u32 size;
    int err;

    copy_named(&excerpt, ours);
    /* A copy is added at the end, where this loop comes to it, and may move the others. */
    for (__u32 id = 1; id < btf__type_cnt(excerpt.types); id++) {
        for (unsigned n = 0; part_of(excerpt.types, id, n); n++) {
            __u32 part = copy(&excerpt, *part_of(excerpt.types, id, n));

            *part_of(excerpt.types, id, n) = part;
        }
    }
    bytes = memory_check((void *)btf__raw_data(excerpt.types, &size));
    err = pwrite(file, bytes, size, 0) == size && !ftruncate(file, size) ? 0 : -ENOMEM;
    btf__free(excerpt.types);
    free(excerpt.ids);
    return err;
}

int kernel_types_load(struct bpf_object_skeleton *skeleton)
{
    int err = 0;

    if (file >= 0) {
        kernel = kernel ?: btf__load_vmlinux_btf();
        err = kernel ? write_excerpt(bpf_object__btf(*skeleton->obj)) : -errno;
    }
    return err ?: bpf_object__load_skeleton(skeleton);
}

void kernel_types_release(void)
{
    btf__free(kernel);
    kernel = NULL;
    if (file >= 0)
        close(file);
    file = -1;
}
