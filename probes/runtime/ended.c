/* Nobody takes the note of an exception that C code swallows, and finalizers can leave any number
 * of those while another exception is on its way. So notes are kept by address, where a later frame
 * object replaces an earlier one, and the oldest go only when there are very many. */
#include "runtime/ended.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include <vmtally/catalogue.h>

#include "runtime/block.h"

#define NOTES_IN_A_TREE 32768

struct node {
    const void *generator;
    struct vmt_caller caller;
    bool is_taken;
};

struct notes {
    void *newer, *older; /* trees of nodes */
    unsigned count;      /* in the newer */
};

static pthread_key_t key;
static bool has_key;

static void free_notes(void *own)
{
    struct notes *notes = own;

    tdestroy(notes->newer, free);
    tdestroy(notes->older, free);
    free(notes);
}

static void make_key(void)
{
    has_key = pthread_key_create(&key, free_notes) == 0;
}

static struct notes *own_notes(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct notes *notes;

    pthread_once(&once, make_key);
    notes = has_key ? pthread_getspecific(key) : NULL;
    if (has_key && !notes && (notes = calloc(1, sizeof(*notes))) &&
        pthread_setspecific(key, notes)) {
        free(notes);
        return NULL;
    }
    return notes;
}

/* A node begins with its generator. */
static int compare(const void *a, const void *b)
{
    uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;

    return (left > right) - (left < right);
}

static struct node *find(void *const *tree, const void *generator)
{
    struct node **found = tfind(&generator, tree, compare);

    return found ? *found : NULL;
}

static struct node *insert(struct notes *notes, const void *generator)
{
    struct node *node = malloc(sizeof(*node));

    if (notes->count++ == NOTES_IN_A_TREE) {
        tdestroy(notes->older, free);
        *notes = (struct notes){.older = notes->newer, .count = 1};
    }
    if (node)
        node->generator = generator;
    if (node && tsearch(node, &notes->newer, compare))
        return node;
    free(node);
    return NULL;
}

void vmt_ended_add(const void *generator, struct vmt_caller caller)
{
    int saved_errno = errno;
    struct notes *notes = own_notes();
    struct node *node = notes ? find(&notes->newer, generator) : NULL;

    if (node || (notes && (node = insert(notes, generator))))
        *node = (struct node){generator, caller, false};
    else if (vmt_block)
        vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(EXCEPTION_ORIGIN)));
    errno = saved_errno;
}

bool vmt_ended_take(const void *generator, struct vmt_caller *caller)
{
    const struct notes *notes = own_notes();
    struct node *node = notes ? find(&notes->newer, generator) : NULL;

    if (notes && !node)
        node = find(&notes->older, generator);
    if (!node || node->is_taken)
        return false;
    *caller = node->caller;
    node->is_taken = true;
    return true;
}
