/* Counter blocks. Random bytes would never make a 9 KB tally, so the input is a
 * recipe: it appends sound records, overwrites any word, and says when a reading is taken.
 * Whatever comes of it, no counter's rows exceed its total. */
#include "fuzz.h"

#include <errno.h>
#include <sys/param.h>

#include "layout/decode.h"

#define ROOM (640U << 10) /* for one pair table and a few tallies */
#define ADDRESS 0x10000
#define RECORDS 64

/* The steps before these add a record of that kind. */
enum step { COUNT = VMT_RECORD_LINE_SITES + 1, POKE, START, READ, STEPS };

struct recipe {
    const uint8_t *data;
    size_t left;
    char *bytes;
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

static uint32_t some_offset(struct recipe *recipe)
{
    return recipe->offsets[take(recipe, 1) % (recipe->count + 1)];
}

/* The one segment follows the header's page. */
static uint32_t some_record(struct recipe *recipe)
{
    uint32_t offset = some_offset(recipe);

    return offset ? VMT_REFERENCE(0, offset - VMT_PAGE) : offset;
}

static void append(struct recipe *recipe, struct vmt_record record, const void *fields, size_t size)
{
    char *start = recipe->bytes + recipe->size;

    if (recipe->count == RECORDS - 1 || record.size > ROOM - recipe->size)
        return;
    memcpy(start, &record, sizeof(record));
    memcpy(start + sizeof(record), fields, size);
    recipe->offsets[++recipe->count] = recipe->size;
    recipe->size += record.size;
    ((struct vmt_block *)recipe->bytes)->segments[0].size += record.size;
}

static void add_record(struct recipe *recipe, uint32_t kind)
{
    static const uint32_t sizes[] = {
        [0] = sizeof(struct vmt_function),
        [VMT_RECORD_TALLY] = sizeof(struct vmt_checkpoint) + sizeof(struct vmt_counts),
        [VMT_RECORD_PAIRS] = sizeof(struct vmt_table) + sizeof(__u64[VMT_OPCODES][VMT_OPCODES]),
        [VMT_RECORD_TEXT] = 24,
        [VMT_RECORD_FUNCTION] = sizeof(struct vmt_function),
        [VMT_RECORD_SITE] = sizeof(struct vmt_site),
        [VMT_RECORD_CHECKPOINT] = sizeof(struct vmt_checkpoint) + sizeof(struct vmt_counts),
        [VMT_RECORD_SHARES] = sizeof(struct vmt_shares) + 2 * (sizeof(__u64) + sizeof(__u32)),
        [VMT_RECORD_THREAD] = sizeof(struct vmt_thread_record),
        [VMT_RECORD_CALL] = sizeof(struct vmt_call),
        [VMT_RECORD_LINES] = sizeof(struct vmt_lines) + 2 * sizeof(__s32),
        [VMT_RECORD_LINE_SITES] = sizeof(struct vmt_line_sites) + 2 * sizeof(__u64),
    };
    uint32_t fields[8] = {some_record(recipe), some_record(recipe), 2};
    uint32_t size = sizes[kind] ? sizes[kind] : sizes[0];
    bool is_long = kind == VMT_RECORD_SITE || kind >= VMT_RECORD_SHARES;

    if (kind == VMT_RECORD_TEXT)
        fields[0] = (uint32_t)take(recipe, 4);
    if (kind == VMT_RECORD_LINES)
        fields[0] = (uint32_t)take(recipe, 1) % 4;
    if (kind == VMT_RECORD_THREAD || kind == VMT_RECORD_CALL) {
        fields[2] = some_record(recipe);
        fields[4] = (uint32_t)take(recipe, 1) % 4;
        fields[5] = (uint32_t)take(recipe, 1) % 2;
    }
    if (kind == VMT_RECORD_LINE_SITES) {
        fields[3] = fields[0];
        fields[2] = fields[1];
        fields[1] = VMT_SLOT(bytecode.executed);
        fields[4] = (uint32_t)take(recipe, 1);
    }
    if (kind == VMT_RECORD_SITE) {
        fields[2] = fields[1];
        fields[1] = (uint32_t)take(recipe, 2) % (VMT_SLOTS + 8);
        fields[3] = (uint32_t)take(recipe, 1);
        fields[4] = some_record(recipe);
        fields[5] = some_record(recipe);
    }
    fields[6] = (uint32_t)take(recipe, is_long);
    append(recipe, (struct vmt_record){kind ? kind : VMT_RECORD_PRIVATE, size}, fields,
           is_long ? MIN(sizeof(fields), size - sizeof(struct vmt_record)) : 8);
}

/* A count is added to a word; a poke replaces half of one. */
static void change(struct recipe *recipe, enum step step)
{
    size_t record = some_offset(recipe);
    size_t offset = (record + take(recipe, 2) * 4) % recipe->size;

    if (step == COUNT)
        ((uint64_t *)recipe->bytes)[offset / 8] += take(recipe, 1) << take(recipe, 1) % 64;
    else
        ((uint32_t *)recipe->bytes)[offset / 4] = (uint32_t)take(recipe, 4);
}

static int read_room(void *room, uint64_t address, uint32_t page, void *into, size_t size)
{
    (void)page;
    if (address - ADDRESS > ROOM || size > ROOM - (address - ADDRESS))
        return -EFAULT;
    memcpy(into, (char *)room + (address - ADDRESS), size);
    return 0;
}

static struct snapshot *snap(const struct recipe *recipe)
{
    const struct block_source source = {read_room, recipe->bytes, ADDRESS};
    struct snapshot *snapshot;

    if (!snapshot_read(&source, ~0U, &snapshot) && recipe->left % 2)
        snapshot_read(&source, ~0U, &snapshot->later);
    return snapshot;
}

static void require_rows_within_totals(const struct result *result)
{
    for (size_t number = 0; number < result_counter_count(result); number++) {
        uint64_t left = result_counter(result, number).total;

        for (size_t i = 0; i < result_row_count(result); i++)
            REQUIRE(!__builtin_sub_overflow(left, row_value(result_row(result, i), number), &left));
    }
}

static void decode(const struct recipe *recipe, uint64_t mode, struct baseline *baseline, bool last)
{
    static struct vmt_selection *all;
    struct snapshot *latest = snap(recipe);
    char reason[8];

    if (!all)
        REQUIRE(!vmt_selection_parse(NULL, "all", &all, reason, sizeof(reason)));
    if (!latest)
        return;

    unsigned by = (mode & 1 ? BY_PROCESS : 0) | (mode & 0xe) << 1 | (mode & 0x70) << 2 |
                  (mode & 0x80 ? BY_STACK : 0) | (mode & 0x1000 ? BY_THREAD : 0);
    const struct decode_options options = {
        .selection = all, .by = by, .regions = mode & 0x100, .per_event = mode & 0x200};
    struct decoding decoding = {
        .options = &options,
        .layout = &vmt_builtin_layout,
        .wants = mode & 0x400 ? VMT_EVERY_WANT : VMT_WANTS_OF(0),
        .process = {.by = BY_PROCESS, .pid = 1},
        .result = result_new(),
    };

    REQUIRE(decoding.result);
    free(decode_script(latest));
    decode_block(&decoding, baseline, latest, last);
    require_rows_within_totals(decoding.result);
    result_free(decoding.result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t room[ROOM / 8];
    struct recipe recipe = {.data = data, .left = size, .bytes = (char *)room};
    struct vmt_block *header = (struct vmt_block *)room;
    struct baseline baseline = {0};
    struct snapshot *start;
    uint64_t mode = take(&recipe, 2);

    recipe.size = VMT_PAGE;
    header->magic = VMT_BLOCK_MAGIC;
    header->version = VMT_LAYOUT_VERSION;
    header->size = recipe.size;
    header->nonce = 1;
    header->segments[0].address = ADDRESS + VMT_PAGE;
    while (recipe.left) {
        enum step step = take(&recipe, 1) % STEPS;

        if (step == START && (start = snap(&recipe)))
            baseline_restart(&baseline, start);
        else if (step == READ)
            decode(&recipe, mode, &baseline, false);
        else if (step == COUNT || step == POKE)
            change(&recipe, step);
        else if (step < COUNT)
            add_record(&recipe, step);
    }
    decode(&recipe, mode, &baseline, true);
    baseline_clear(&baseline);
    memset(room, 0, recipe.size);
    return 0;
}
