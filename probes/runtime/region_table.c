#include "runtime/region_table.h"

#include <vmtally/regions.h>

/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*): CPython exports only such names */
__attribute__((used, visibility("default"))) struct vmt_region_table _PyVmtally_Regions;

static bool is_used; /* until then, its pages are left alone */

static struct vmt_region_bucket *bucket_of(const void *key)
{
    return &_PyVmtally_Regions.buckets[vmt_region_bucket_of((uintptr_t)key)];
}

bool vmt_region_table_add(const void *key, uintptr_t value)
{
    struct vmt_region_bucket *bucket = bucket_of(key);

    __atomic_store_n(&is_used, true, __ATOMIC_RELAXED);
    for (int i = 0; i < VMT_REGION_BUCKET_KEYS; i++) {
        __u64 vacant = 0;

        if (__atomic_compare_exchange_n(&bucket->keys[i], &vacant, (uintptr_t)key, false,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            __atomic_store_n(&bucket->values[i], value, __ATOMIC_RELEASE);
            return true;
        }
    }
    return false;
}

uintptr_t vmt_region_table_remove(const void *key)
{
    struct vmt_region_bucket *bucket = bucket_of(key);

    if (!key || !__atomic_load_n(&is_used, __ATOMIC_RELAXED))
        return 0;
    for (int i = 0; i < VMT_REGION_BUCKET_KEYS; i++) {
        if (__atomic_load_n(&bucket->keys[i], __ATOMIC_RELAXED) == (uintptr_t)key) {
            uintptr_t value = __atomic_exchange_n(&bucket->values[i], 0, __ATOMIC_ACQUIRE);

            __atomic_store_n(&bucket->keys[i], 0, __ATOMIC_RELEASE);
            return value;
        }
    }
    return 0;
}

void vmt_region_table_set_outermost(const char *name)
{
    if (__atomic_load_n(&_PyVmtally_Regions.outermost, __ATOMIC_RELAXED) != (uintptr_t)name)
        __atomic_store_n(&_PyVmtally_Regions.outermost, (uintptr_t)name, __ATOMIC_RELAXED);
}
