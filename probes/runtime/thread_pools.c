#include "runtime/thread_pools.h"

#include <errno.h>
#include <pthread.h>

#include <vmtally/catalogue.h>

#include "runtime/block.h"

#define POOLS 1024
#define ENDED_BEFORE_POOLING 8

/* A thread's value for the key is its pool's flag, or `in_no_pool`. */
static bool is_taken[POOLS], in_no_pool;
static unsigned ended;
static pthread_key_t key;
static bool has_key;

static void leave(void *flag)
{
    __atomic_store_n((bool *)flag, false, __ATOMIC_RELEASE);
    if (__atomic_load_n(&ended, __ATOMIC_RELAXED) < ENDED_BEFORE_POOLING)
        __atomic_add_fetch(&ended, 1, __ATOMIC_RELAXED);
}

static void make_key(void)
{
    has_key = pthread_key_create(&key, leave) == 0;
}

static bool *join(void)
{
    bool pools = __atomic_load_n(&ended, __ATOMIC_RELAXED) >= ENDED_BEFORE_POOLING;

    for (size_t i = 0; pools && i < POOLS; i++) {
        if (!__atomic_exchange_n(&is_taken[i], true, __ATOMIC_ACQUIRE))
            return &is_taken[i];
    }
    return &in_no_pool;
}

/* From 1; or 0 if it is in none. */
static uint64_t own_pool(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    bool *flag;

    if (!vmt_block || !VMT_WANTED(&vmt_block->asked, POOL_THREADS))
        return 0;
    pthread_once(&once, make_key);
    if (!has_key)
        return 0;
    flag = pthread_getspecific(key);
    if (!flag && pthread_setspecific(key, flag = join())) {
        leave(flag);
        flag = &in_no_pool;
    }
    errno = saved_errno;
    return flag == &in_no_pool ? 0 : (uint64_t)(flag - is_taken) + 1;
}

uint64_t vmt_pool_id(uint64_t tid)
{
    uint64_t pool = own_pool();

    return pool ? pool << 32 : tid;
}

void vmt_pool_name(struct vmt_text_buffer *name)
{
    bool was_digit = false;
    size_t kept = 0;

    if (name->cut || !own_pool())
        return;
    for (size_t i = 0; i < name->length; i++) {
        bool is_digit = name->bytes[i] >= '0' && name->bytes[i] <= '9';

        if (!is_digit)
            name->bytes[kept++] = name->bytes[i];
        else if (!was_digit)
            name->bytes[kept++] = 'N';
        was_digit = is_digit;
    }
    name->length = kept;
}
