/* pystats dumps: whatever is accepted can be saved as a result and as a dump. */
#include "inputs.h"

#include "format/json.h"
#include "format/pystats.h"

static void print_json(FILE *out, const struct result *result)
{
    json_print_result(out, result, true);
}

static void print_dump(FILE *out, const struct result *result)
{
    REQUIRE(pystats_print(out, result) == 0);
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
