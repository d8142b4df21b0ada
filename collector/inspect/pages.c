#include "inspect/pages.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/proc.h"

#define PAGE_BYTES 4096
#define KEPT 256
#define WATCHED 12

struct page {
    uint64_t look; /* 0 if it could not be read */
    uint64_t address;
    _Alignas(64) char bytes[PAGE_BYTES];
};

static struct {
    pid_t pid;
    uint64_t look;
    bool were_denied;
    size_t watched_count;
    struct page watched[WATCHED];
    struct page kept[KEPT];
} pages;

void pages_begin(pid_t pid)
{
    pages.pid = pid;
    pages.look++;
    pages.were_denied = false;
    pages_forget_watched();
}

bool pages_were_denied(void)
{
    return pages.were_denied;
}

static void fill(struct page *page, uint64_t address)
{
    int err = address ? proc_read_memory(pages.pid, address, page->bytes, PAGE_BYTES) : -EFAULT;

    pages.were_denied |= err == -EPERM;
    page->look = err ? 0 : pages.look;
    page->address = address;
}

static struct page *find_watched(uint64_t address)
{
    for (size_t i = 0; i < pages.watched_count; i++) {
        if (pages.watched[i].address == address)
            return &pages.watched[i];
    }
    return NULL;
}

static const char *read_page(uint64_t address)
{
    struct page *page = find_watched(address) ?: &pages.kept[address / PAGE_BYTES % KEPT];

    if (page->look != pages.look || page->address != address)
        fill(page, address);
    return page->look ? page->bytes : NULL;
}

bool pages_read(void *into, size_t size, uint64_t address)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t start = (address + done) % PAGE_BYTES;
        const char *page = read_page(address + done - start);

        if (!page) {
            memset(into, 0, size);
            return false;
        }
        part = MIN(size - done, PAGE_BYTES - start);
        memcpy((char *)into + done, page + start, part);
    }
    return true;
}

bool pages_watch(uint64_t address)
{
    struct page *page = &pages.watched[pages.watched_count];

    address -= address % PAGE_BYTES;
    if (pages.watched_count == WATCHED || find_watched(address))
        return false;
    fill(page, address);
    pages.watched_count += page->look != 0;
    return page->look != 0;
}

void pages_forget_watched(void)
{
    pages.watched_count = 0;
}

void pages_renew_watched(void)
{
    struct iovec ours[WATCHED] = {0}, theirs[WATCHED] = {0};
    size_t count = pages.watched_count;
    ssize_t size;

    for (size_t i = 0; i < count; i++) {
        ours[i] = (struct iovec){pages.watched[i].bytes, PAGE_BYTES};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        theirs[i] = (struct iovec){(void *)pages.watched[i].address, PAGE_BYTES};
    }
    size = process_vm_readv(pages.pid, ours, count, theirs, count, 0);
    for (size_t i = (size_t)MAX(size, 0) / PAGE_BYTES; i < count; i++)
        fill(&pages.watched[i], pages.watched[i].address);
}
