/* A code object's table of lines, which is read while the program may be freeing it. */
#include "fuzz.h"

#include "symbols/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct {
        int32_t first_line;
        uint32_t unit;
    } head;

    if (size < sizeof(head))
        return 0;
    memcpy(&head, data, sizeof(head));
    for (unsigned minor = 9; minor <= 11; minor++) {
        struct line_table table = {data + sizeof(head), size - sizeof(head), head.first_line,
                                   minor};

        REQUIRE(lines_find(&table, head.unit) >= 0);
    }
    return 0;
}
