#include "inspect/locks.h"

#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "inspect/objects.h"
#include "unwind/constants.h"

#define WORD sizeof(uint64_t)
#define SLOTS_LIMIT 256
#define MORE_BITS 0x40
#define BLOCKS_LIMIT 20

/* A number in an exception table has six bits in each byte, the highest first. */
static uint32_t read_number(uint64_t *at, uint64_t end)
{
    uint8_t byte = MORE_BITS;
    uint32_t number = 0;

    while (byte & MORE_BITS && *at < end) {
        reader_read(&byte, 1, (*at)++);
        number = number << 6 | (byte & (MORE_BITS - 1));
    }
    return number;
}

static uint32_t slots_in_table(uint64_t code, uint32_t unit)
{
    uint64_t table = reader_field(code, CODE_HANDLERS),
             at = table + reader_python()->offsets[BYTES_DATA];
    uint64_t end = at + MIN(reader_field(table, BYTES_SIZE), CODE_TABLE_BYTES);

    while (at < end) {
        uint32_t start = read_number(&at, end), length = read_number(&at, end), depth;

        read_number(&at, end); /* the handler */
        depth = read_number(&at, end) >> 1;
        if (unit - start < length)
            return depth;
    }
    return 0;
}

/* Before 3.11, a frame lists the handlers that it has set up. */
static uint32_t slots_in_blocks(uint64_t frame)
{
    uint32_t count = (uint32_t)reader_field(frame, FRAME_BLOCK_COUNT);
    struct {
        uint32_t type, handler, slots;
    } block = {0};

    if (count && count <= BLOCKS_LIMIT)
        reader_read(&block, sizeof(block),
                    frame + reader_python()->offsets[FRAME_BLOCKS] + (count - 1) * sizeof(block));
    return block.slots;
}

/* A running frame does not say how much of its stack is in use, and above that lie objects that are
 * gone. But what its innermost handler would keep is there. */
static uint32_t kept_slots(uint64_t frame, uint32_t unit)
{
    uint32_t slots = reader_python()->offsets[FRAME_BLOCKS]
                         ? slots_in_blocks(frame)
                         : slots_in_table(reader_field(frame, FRAME_CODE) & ~REFERENCE_TAGS, unit);

    return MIN(slots, SLOTS_LIMIT);
}

/* A condition lets its lock go while it is waited for. */
static uint64_t lock_released_by(const struct frames *frames, uint32_t index)
{
    struct stack_frame frame;

    if (!codes_locate(frames->codes, &frames->record->frames[index], &frame) ||
        !stack_frame_is_method(&frame, "/threading.py", "Condition.wait"))
        return 0;
    return object_attribute(reader_field(frames->addresses[index], FRAME_LOCALS) & ~REFERENCE_TAGS,
                            "_lock");
}

/* Before 3.14 the stack has a bound __exit__. From then it has the method, and then the object. */
static uint64_t object_of_with(uint64_t slot, bool has_one_below)
{
    uint64_t object = reader_word(slot) & ~REFERENCE_TAGS;

    if (text_starts_with(object_type_name(object), "builtin_"))
        return reader_word(object_slot(object, 1));
    return has_one_below &&
                   object_is(reader_word(slot - WORD) & ~REFERENCE_TAGS, "method_descriptor")
               ? object
               : 0;
}

void locks_add_held(const struct frames *frames, uint64_t **objects, size_t *count)
{
    uint64_t released = 0;

    for (uint32_t i = 0; i < frames->record->depth; i++) {
        uint64_t frame = frames->addresses[i], stack = frame_stack(frame);

        released = released ?: lock_released_by(frames, i);
        for (uint32_t slot = kept_slots(frame, frames->record->frames[i].unit); slot--;) {
            uint64_t object = object_of_with(stack + slot * WORD, slot > 0);

            if (object && object != released)
                ARRAY_APPEND(*objects, *count, object);
        }
    }
}

/* A lock begins with the address of its semaphore, or with a PyMutex. A thread that waits for that
 * has a semaphore of its own, which follows the mutex's address. */
bool lock_has_futex(uint64_t object, uint64_t futex)
{
    uint64_t start = object_slot(object, 0);

    return (object_is(object, "lock") || object_is(object, "RLock")) &&
           (reader_word(start) == futex || reader_word(futex - WORD) == start);
}
