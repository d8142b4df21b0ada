/* Numbers distinct keys from 0, and keeps one copy of their texts and stacks. */
#ifndef MODEL_KEY_TABLE_H
#define MODEL_KEY_TABLE_H

#include "model/key.h"

/* All zeros is an empty table. */
struct key_table {
    struct interner identities; /* its count is that of the keys */
    struct interner texts;
    struct stacks stacks;
};

void key_table_clear(struct key_table *table);

/* The keys that this one really has: without a stack it has no place either. */
unsigned key_table_by(const struct key *key);

/* Gives the key's number, and the key with the table's own texts and stack. A new key gets the
 * old count. Returns 0, -E2BIG if that is `limit`, or an error of the stacks. */
int key_table_add(struct key_table *table, const struct key *key, uint32_t limit, uint32_t *number,
                  struct key *kept);

bool key_table_find(struct key_table *table, const struct key *key, uint32_t *number);

#endif
