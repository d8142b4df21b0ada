/* Event sets: a refusal has a reason, and the terms of a set select what it does. */
#include "fuzz.h"

#include <vmtally/selection.h>

#include "layout/validity.h"

#include "base/array.h"
#include "base/text.h"
#include "model/result.h"

static const char *const counters[] = {
    "event.py_start",      "exception.origin",         "rare.set_class", "opcode.LOAD_FAST",
    "spec.LOAD_ATTR.miss", "pair.LOAD_FAST.LOAD_FAST", "gc.0.pause_ns",  "miss.LOAD_ATTR_SLOT",
};

static struct vmt_layout layout;

/* Each term is tried on every counter, so the real layout's 45,000 pairs would leave time
 * for few inputs. This one has only the opcodes above, and their one family. */
__attribute__((constructor)) static void make_small_layout(void)
{
    static struct vmt_declared_opcode opcodes[] = {{"LOAD_ATTR", 0, 0, 0, 0},
                                                   {"LOAD_ATTR_SLOT", 0, 1, 0, 0},
                                                   {"LOAD_FAST", VMT_NO_FAMILY, 0, 0, 0}};
    static struct vmt_declared_family family;

    layout = vmt_builtin_layout;
    for (unsigned i = 0; i < layout.families.length; i++) {
        if (strcmp(vmt_family_name(&layout, &layout.families.at[i]), "LOAD_ATTR") == 0)
            family = layout.families.at[i];
    }
    family.opcode = 0;
    layout.opcodes.at = opcodes;
    layout.opcodes.length = ARRAY_LENGTH(opcodes);
    layout.families.at = &family;
    layout.families.length = 1;
    REQUIRE(layout_is_valid(&layout));
}

static struct vmt_selection *parse(const struct vmt_layout *names, const char *text)
{
    struct vmt_selection *selection;
    char reason[128] = "";

    if (vmt_selection_parse(names, text, &selection, reason, sizeof(reason)) == 0)
        return selection;
    REQUIRE(reason[0]);
    return NULL;
}

/* A saved result keeps only the terms, and must mean the same by them. */
static void require_same_from_terms(const struct vmt_selection *selection)
{
    struct result *result = result_new();

    result_select(result, selection);
    char *terms = strings_join(&result->selected, ",");
    struct vmt_selection *again = parse(NULL, terms);
    REQUIRE(again);
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++)
        REQUIRE(vmt_selection_has(selection, counters[i]) == vmt_selection_has(again, counters[i]));
    vmt_selection_free(again);
    free(terms);
    result_free(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = terminated(data, size);
    struct vmt_selection *loose = parse(NULL, text);
    struct vmt_selection *strict = parse(&layout, text);

    REQUIRE(loose || !strict);
    if (loose && text_is_valid(text))
        require_same_from_terms(loose);
    if (strict)
        REQUIRE(vmt_wants_any(vmt_selection_wants(strict, &layout)));
    vmt_selection_free(strict);
    vmt_selection_free(loose);
    free(text);
    return 0;
}
