#include "model/key_table.h"

#include <errno.h>
#include <string.h>

/* A key with its texts replaced by their numbers, to be compared as bytes. */
struct identity {
    uint32_t by;
    uint32_t fields[KEY_FIELDS];
};

void key_table_clear(struct key_table *table)
{
    interner_clear(&table->identities);
    interner_clear(&table->texts);
    stacks_clear(&table->stacks);
}

unsigned key_table_by(const struct key *key)
{
    return key->by & BY_STACK && !key->stack ? key->by & ~BY_CODE : key->by;
}

/* The keys whose fields tell rows apart: a stack implies its place. */
static unsigned telling_keys(unsigned by)
{
    return by & BY_STACK ? by & ~BY_PLACE : by;
}

/* Fills in the identity, and the key as it is kept: with our own texts and stack. */
static int identify(struct key_table *table, const struct key *key, struct identity *identity,
                    struct key *kept)
{
    *identity = (struct identity){.by = key_table_by(key)};
    *kept = (struct key){.by = identity->by};
    for (size_t i = 0; i < KEY_FIELDS; i++) {
        const struct key_field *field = &key_fields[i];

        if (!(telling_keys(kept->by) & field->by)) {
            if (field->type == KEY_TEXT)
                key_set_text(kept, field, "");
        } else if (field->type == KEY_STACK) {
            int err = stacks_add(&table->stacks, key->stack, &kept->stack);

            if (err)
                return err;
            identity->fields[i] = kept->stack->number;
        } else if (field->type == KEY_NUMBER) {
            identity->fields[i] = key_number(key, field);
            key_set_number(kept, field, key_number(key, field));
        } else {
            identity->fields[i] = interner_add_text(&table->texts, key_text(key, field));
            key_set_text(kept, field, table->texts.entries[identity->fields[i]].bytes);
        }
    }
    if (kept->stack)
        key_set_frame(kept, stack_place(kept->stack));
    return 0;
}

int key_table_add(struct key_table *table, const struct key *key, uint32_t limit, uint32_t *number,
                  struct key *kept)
{
    struct identity identity;
    int err = identify(table, key, &identity, kept);

    if (err || interner_find(&table->identities, &identity, sizeof(identity), number))
        return err;
    if (table->identities.count == limit)
        return -E2BIG;
    *number = interner_add(&table->identities, &identity, sizeof(identity));
    return 0;
}

bool key_table_find(struct key_table *table, const struct key *key, uint32_t *number)
{
    struct identity identity = {.by = key_table_by(key)};
    const struct stack *stack = NULL;

    if (identity.by & BY_STACK && !(stack = stacks_find(&table->stacks, key->stack)))
        return false;
    for (size_t i = 0; i < KEY_FIELDS; i++) {
        const struct key_field *field = &key_fields[i];

        if (!(telling_keys(identity.by) & field->by))
            continue;
        if (stack && field->type == KEY_STACK)
            identity.fields[i] = stack->number;
        else if (field->type == KEY_NUMBER)
            identity.fields[i] = key_number(key, field);
        else if (!interner_find(&table->texts, key_text(key, field), strlen(key_text(key, field)),
                                &identity.fields[i]))
            return false;
    }
    return interner_find(&table->identities, &identity, sizeof(identity), number);
}
