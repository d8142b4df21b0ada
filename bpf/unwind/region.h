/* Finds the region that a thread is in. vmtally/regions.h says how a process shows them, and
 * vmt_region_of() in probes/runtime/ has the same rule for counts. */
#ifndef UNWIND_REGION_H
#define UNWIND_REGION_H

#include <vmtally/regions.h>

#include "unwind/python.h"

#define HAMT_LEVELS 7
#define HAMT_LEVEL_BITS 5
#define HAMT_WIDTH 32
#define CLOSED_REGIONS_LIMIT 32

/* The first search for symbols finds the patched VM's table, but stops short of the agent. */
static __always_inline void find_agent(struct cpython *python, struct symbol_search *search,
                                       __u64 headers)
{
    search->wants_agent = true;
    find_symbols(search, headers, 0);
    search->wants_agent = false;
    python->regions = search->addresses[SYMBOL_REGIONS];
    if (search->absent)
        ask_for(search->absent, TABLES_BYTES);
}

/* 0 if the table lacks the key. */
__noinline __u64 read_region_table(__u64 table, __u64 key)
{
    __u64 bucket = table + vmt_region_bucket_of(key) * sizeof(struct vmt_region_bucket);
    __u64 keys[VMT_REGION_BUCKET_KEYS], value = 0;

    if (!PEEK(keys, bucket))
        return 0;
    for (int i = 0; i < VMT_REGION_BUCKET_KEYS; i++) {
        if (keys[i] == key)
            PEEK(value, bucket + offsetof(struct vmt_region_bucket, values) + i * sizeof(value));
    }
    return value;
}

/* A context keeps its values in the trie of CPython's hamt.c. `header` is an object's, in bytes. */
__noinline __u64 read_context_value(__u64 context, __u64 header, __u64 variable, __u64 full_hash)
{
    __u32 hash = (__u32)full_hash ^ (__u32)(full_hash >> 32);
    struct {
        __u64 root, weak_references, count;
    } trie;
    __u64 node, pair[2];

    if (!PEEK(node, context + header + 8) || !PEEK(trie, node + header) || !trie.count)
        return 0;
    node = trie.root;
    for (int level = 0; level < HAMT_LEVELS && PEEK(pair, node + header); level++) {
        __u32 index = (hash >> level * HAMT_LEVEL_BITS) % HAMT_WIDTH, bitmap = pair[1];

        /* A node begins with its size and a bitmap, or else is an array of other nodes. */
        if (pair[0] - 1 >= 2 * HAMT_WIDTH) {
            PEEK(node, node + header + index * 8ULL);
            continue;
        }
        if (!(bitmap >> index & 1))
            return 0;
        index = __builtin_popcount(bitmap & ((1U << index) - 1));
        PEEK(pair, node + header + (1 + index) * sizeof(pair));
        if (pair[0])
            return pair[0] == variable ? pair[1] : 0;
        node = pair[1];
    }
    return 0;
}

/* The last region that was entered in a context, open or not; or 0. */
static __always_inline __u64 region_of_context(const struct cpython *python, __u64 interpreter,
                                               __u64 context)
{
    __u64 header = python->offsets[OBJECT_TYPE] + 8, value;
    struct vmt_task_variable variable;
    struct {
        __u64 pointer, name;
    } capsule;

    if (!context || !PEEK(variable, read_region_table(python->regions, interpreter)))
        return 0;
    value = read_context_value(context, header, variable.address, variable.hash);
    if (!value || !PEEK(capsule, value + header) || capsule.name != variable.capsule_name)
        return 0;
    return capsule.pointer;
}

/* The address of the name of the region that a PyThreadState is in, or 0. */
static __always_inline __u64 find_region(const struct cpython *python, __u64 state)
{
    struct vmt_region_head own = {0}, task = {0};
    __u64 shown, interpreter, context, name;

    shown = read_region_table(python->regions, state);
    if (shown)
        PEEK(own, shown & ~VMT_REGION_IS_JOINED);
    if (PEEK(interpreter, state + python->offsets[THREAD_INTERPRETER]) &&
        PEEK(context, state + python->offsets[THREAD_CONTEXT_VERSION] - sizeof(context)))
        task.outer = region_of_context(python, interpreter, context);
    for (int i = 0; i < CLOSED_REGIONS_LIMIT && !task.link && task.outer; i++)
        PEEK(task, task.outer);
    if (task.link && (!own.link || shown & VMT_REGION_IS_JOINED || own.serial < task.serial))
        return task.name;
    if (own.link)
        return own.name;
    PEEK(name, python->regions + offsetof(struct vmt_region_table, outermost));
    return name;
}

/* Adds the region to an event whose frames are complete. `state` is 0 for a thread of C's own. */
__noinline int add_region(struct event_record *event, const struct cpython *python, __u64 state)
{
    __u64 name, depth;
    char *text;
    long size;

    if (!event || !python || !python->regions)
        return 0;
    name = state ? find_region(python, state) : 0;
    depth = event->depth;
    barrier_var(depth);
    if (depth > EVENT_DEPTH)
        return 0;
    text = (char *)event + offsetof(struct event_record, frames) + depth * sizeof(*event->frames);
    size = name ? peek_text(text, sizeof(event->region_room), name) : 0;
    event->region_size = size > 0 ? size : 0;
    event->flags |= EVENT_SEES_REGIONS;
    return 0;
}

#endif
