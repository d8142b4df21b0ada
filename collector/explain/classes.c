#include "explain/classes.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

void classes_release(struct classes *classes)
{
    interner_clear(&classes->names);
    free(classes->items);
}

const char *classes_name_in_miss(const char *detail)
{
    const char *blank = strchr(detail, ' ');

    return blank ? blank + 1 : NULL;
}

static size_t name_length_in_loss(const char *detail)
{
    const char *dot = strrchr(detail, '.');

    return dot ? (size_t)(dot - detail) : strlen(detail);
}

static struct class_counts *add(struct classes *classes, const char *name, size_t length)
{
    uint32_t count = classes->names.count, number = interner_add(&classes->names, name, length);

    if (number == count)
        ARRAY_APPEND(classes->items, count, (struct class_counts){0});
    return &classes->items[number];
}

void classes_add_miss(struct classes *classes, const char *name, struct class_row row)
{
    struct class_counts *class = add(classes, name, strlen(name));

    class->misses += row.count;
    if (row.count > class->most_misses.count)
        class->most_misses = row;
}

void classes_add_loss(struct classes *classes, const char *detail, struct class_row row)
{
    struct class_counts *class = add(classes, detail, name_length_in_loss(detail));

    if (row.count > class->most_losses.count)
        class->most_losses = row;
}

static struct class_counts find(const struct classes *classes, const char *name, size_t length)
{
    uint32_t number;

    return interner_find(&classes->names, name, length, &number) ? classes->items[number]
                                                                 : (struct class_counts){0};
}

struct class_counts classes_named(const struct classes *classes, const char *name)
{
    return find(classes, name, strlen(name));
}

struct class_counts classes_of_loss(const struct classes *classes, const char *detail)
{
    return find(classes, detail, name_length_in_loss(detail));
}
