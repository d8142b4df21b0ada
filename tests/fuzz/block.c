/* Counter blocks. Random bytes would never make a 9 KB tally, so the input is a recipe:
 * it appends sound records, overwrites any word, and says when the baseline is taken.
 * Whatever comes of it, no counter's rows exceed its total. */
#include "fuzz.h"

#include "layout/decode.h"

#define ROOM (600U << 10) /* for one pair table and a few tallies */
#define RECORDS 64

enum step { ADD_TALLY, ADD_PAIRS, ADD_TEXT, ADD_FUNCTION, ADD_SITE, COUNT, POKE, BASELINE, STEPS };

struct recipe {
    const uint8_t *data;
    size_t left;
    struct vmt_block *block;
    uint32_t size;
    uint32_t offsets[RECORDS];
    unsigned count;
};

static uint64_t take(struct recipe *recipe, size_t bytes)
{
    uint64_t value = 0;

    for (; bytes && recipe->left; bytes--, recipe->left--)
        value = value << 8 | *recipe->data++;
    return value;
}

static uint32_t some_record(struct recipe *recipe)
{
    return recipe->offsets[take(recipe, 1) % (recipe->count + 1)];
}

static void append(struct recipe *recipe, struct vmt_record record, const void *fields, size_t size)
{
    char *start = (char *)recipe->block + recipe->size;

    if (recipe->count == RECORDS - 1 || record.size > ROOM - recipe->size)
        return;
    memcpy(start, &record, sizeof(record));
    memcpy(start + sizeof(record), fields, size);
    recipe->offsets[++recipe->count] = recipe->size;
    recipe->size += record.size;
    recipe->block->size += record.size;
    recipe->block->tables += record.kind <= VMT_RECORD_PAIRS;
}

static void add_record(struct recipe *recipe, enum step step)
{
    static const struct vmt_record records[] = {
        [ADD_TALLY] = {VMT_RECORD_TALLY, sizeof(struct vmt_tally)},
        [ADD_PAIRS] = {VMT_RECORD_PAIRS, sizeof(struct vmt_pairs)},
        [ADD_TEXT] = {VMT_RECORD_TEXT, 24},
        [ADD_FUNCTION] = {VMT_RECORD_FUNCTION, sizeof(struct vmt_function)},
        [ADD_SITE] = {VMT_RECORD_SITE, sizeof(struct vmt_site)},
    };
    uint32_t fields[8] = {some_record(recipe), some_record(recipe)};

    if (step == ADD_TEXT)
        fields[0] = (uint32_t)take(recipe, 4);
    if (step == ADD_SITE) {
        fields[2] = fields[1];
        fields[1] = (uint32_t)take(recipe, 2) % (VMT_SLOTS + 8);
        fields[3] = (uint32_t)take(recipe, 1);
        fields[4] = some_record(recipe);
        fields[6] = (uint32_t)take(recipe, 1);
    }
    append(recipe, records[step], fields, step == ADD_SITE ? sizeof(fields) : 8);
}

/* A count is added to a word; a poke replaces half of one. */
static void change(struct recipe *recipe, enum step step)
{
    size_t record = some_record(recipe);
    size_t offset = (record + take(recipe, 2) * 4) % recipe->size;

    if (step == COUNT)
        ((uint64_t *)recipe->block)[offset / 8] += take(recipe, 1) << take(recipe, 1) % 64;
    else
        ((uint32_t *)recipe->block)[offset / 4] = (uint32_t)take(recipe, 4);
}

/* As the collector does, it believes the header about the size. */
static void snap(const struct recipe *recipe, struct snapshot *snapshot)
{
    snapshot_clear(snapshot);
    if (recipe->block->size <= ROOM && snapshot_start(snapshot, recipe->block) == 0)
        memcpy(snapshot->block, recipe->block, snapshot->size);
}

static void require_rows_within_totals(const struct result *result)
{
    for (size_t number = 0; number < result_counter_count(result); number++) {
        uint64_t left = result_counter(result, number).total;

        for (size_t i = 0; i < result_row_count(result); i++)
            REQUIRE(!__builtin_sub_overflow(left, row_value(result_row(result, i), number), &left));
    }
}

static void decode(uint64_t mode, const struct snapshot *baseline, const struct snapshot *latest)
{
    static struct vmt_selection *all, *quick;
    char reason[8];

    if (!all) {
        REQUIRE(!vmt_selection_parse(&vmt_builtin_schema, "all", &all, reason, sizeof(reason)));
        /* Without a schema it wants no pair table, which is slow to walk. */
        REQUIRE(!vmt_selection_parse(NULL, "*", &quick, reason, sizeof(reason)));
    }

    const struct decode_options options = {
        mode >> 10 == 1 ? all : quick, mode % (2 * (uint64_t)BY_LAST), mode & 0x100, mode & 0x200};
    struct decoding decoding = {&options, {.by = BY_PROCESS, .pid = 1}, result_new(), {0}};

    REQUIRE(decoding.result);
    decode_block(&decoding, &vmt_builtin_schema, baseline, latest);
    require_rows_within_totals(decoding.result);
    result_free(decoding.result);
    free(decode_script(latest));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t room[ROOM / 8];
    struct recipe recipe = {data, size, (void *)room, sizeof(struct vmt_block), {0}, 0};
    struct snapshot baseline = {0}, latest = {0};
    uint64_t mode = take(&recipe, 2);

    *recipe.block = (struct vmt_block){
        .magic = VMT_BLOCK_MAGIC, .version = VMT_LAYOUT_VERSION, .size = recipe.size, .nonce = 1};
    while (recipe.left) {
        enum step step = take(&recipe, 1) % STEPS;

        if (step == BASELINE)
            snap(&recipe, &baseline);
        else if (step == COUNT || step == POKE)
            change(&recipe, step);
        else
            add_record(&recipe, step);
    }
    snap(&recipe, &latest);
    if (latest.block)
        decode(mode, &baseline, &latest);
    snapshot_clear(&baseline);
    snapshot_clear(&latest);
    memset(room, 0, recipe.size);
    return 0;
}
