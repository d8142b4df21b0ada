#include "layout/held.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "layout/calls.h"
#include "model/kind.h"

struct reader {
    const struct decode_options *options;
    const struct snapshot *before; /* NULL if no record is that old */
    const struct snapshot *now;
    struct calls calls;
    double from_ns, quarter_ns;
    struct result *rows;
};

/* Says since which quarter of the result's time the newest `bytes` have been held. It cannot if
 * another collector has been there for so long that an epoch is longer than that. */
static void date(const struct reader *reader, const struct vmt_held *held, uint64_t bytes,
                 uint64_t quarters[VMT_QUARTERS])
{
    double length = ldexp(1, (int)(held->epoch_bits % 64)) / reader->quarter_ns;
    double first = ((double)held->began_ns - reader->from_ns) / reader->quarter_ns;

    for (int epoch = VMT_EPOCHS - 1; epoch >= 0 && length <= 1; epoch--) {
        double start = fmin(fmax(first + epoch * length, 0), VMT_QUARTERS - 1e-6);
        double end = fmin(fmax(first + (epoch + 1) * length, start + 1e-6), VMT_QUARTERS);
        uint64_t part = MIN(bytes, held->since[epoch]);
        int quarter = (int)start;
        double later = (double)part * fmax(end - (quarter + 1), 0) / (end - start);
        uint64_t spilt = later < (double)part ? (uint64_t)later : part;

        quarters[quarter] += part - spilt;
        quarters[MIN(quarter + 1, VMT_QUARTERS - 1)] += spilt;
        bytes -= part;
    }
}

static int add_rows(const struct reader *reader, const struct vmt_held *held, uint64_t bytes,
                    struct key key)
{
    uint64_t quarters[VMT_QUARTERS] = {0};
    char detail[sizeof(VMT_QUARTER) + 1];
    int err = 0;

    if (key.by & BY_DETAIL)
        date(reader, held, bytes, quarters);
    key.detail = detail;
    for (int i = 0; !err && i < VMT_QUARTERS; i++) {
        snprintf(detail, sizeof(detail), VMT_QUARTER "%c", '1' + i);
        err = quarters[i] ? result_add_row(reader->rows, &key, KIND_LIVE_BYTES, quarters[i]) : 0;
        bytes -= quarters[i];
    }
    key.detail = NULL;
    return err || !bytes ? err : result_add_row(reader->rows, &key, KIND_LIVE_BYTES, bytes);
}

static int read_record(struct reader *reader, uint32_t reference)
{
    const struct vmt_held *held =
        records_get(reader->now, reference, VMT_RECORD_HELD, sizeof(*held));
    const struct vmt_held *earlier =
        held && reader->before ? snapshot_at(reader->before, reference, sizeof(*held)) : NULL;
    uint64_t start = earlier ? earlier->bytes : 0;
    const char *region = held ? records_text(reader->now, held->region) : NULL;
    struct key key = region_key(reader->options, region);
    struct vmt_site place;

    if (!held || held->bytes <= start || (reader->options->regions && !region))
        return 0;
    place = (struct vmt_site){.function = held->function, .line = held->line};
    key.by |= reader->options->by & BY_DETAIL;
    return calls_describe(&reader->calls, &place, reader->options->by, &key)
               ?: add_rows(reader, held, held->bytes - start, key);
}

int held_between(const struct decoding *decoding, const struct snapshot *before,
                 const struct snapshot *now, struct result *rows)
{
    struct records records;
    struct reader reader = {
        .options = decoding->options,
        .before = before && snapshots_share(before, now, VMT_PART_ROWS) ? before : NULL,
        .now = now,
        .calls = {.records = &records},
        .from_ns = (double)decoding->from_ns,
        .quarter_ns = fmax((double)(clock_now() - decoding->from_ns) / VMT_QUARTERS, 1),
        .rows = rows,
    };
    int err = 0;

    records_open(&records, now);
    for (size_t i = 0; !err && i < records.count; i++)
        err = read_record(&reader, records.references[i]);
    calls_clear(&reader.calls);
    records_close(&records);
    return err;
}
