/* pystats dumps: whatever is accepted can be saved as a result and as a dump. */
#include "inputs.h"

static void print_dump(FILE *out, const struct result *result)
{
    print_as(&format_pystats, out, result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = terminated(data, size);
    struct result *result = read_input(bytes, size);

    if (result) {
        char *dump = printed(print_dump, result);
        struct result *again = read_input(dump, strlen(dump));

        REQUIRE(again);
        require_round_trip(print_json, result);
        result_free(again);
        free(dump);
    }
    result_free(result);
    free(bytes);
    return 0;
}
