/* usage: decode-block DECLARATION BLOCK SET [KEY...]
 *
 * Runs the collector's decoder on a block in a file, and prints the result as JSON. The addresses
 * in the block are offsets in the file, plus one page. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "layout/declaration.h"
#include "layout/decode.h"
#include "present/writer.h"
#include "sources/counts/gaps.h"
#include "sources/counts/plan.h"

static void check(bool good, const char *what)
{
    if (!good) {
        fprintf(stderr, "decode-block: cannot %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static int read_file(void *fd, uint64_t address, uint32_t page, void *into, size_t size)
{
    (void)page;
    return pread(*(int *)fd, into, size, (off_t)address - VMT_PAGE) == (ssize_t)size ? 0 : -EFAULT;
}

static const struct vmt_layout *read_layout(const char *path)
{
    static char bytes[1 << 20];
    const struct vmt_layout *layout = NULL;
    ssize_t size = read(open(path, O_RDONLY), bytes, sizeof(bytes));

    check(size > 0 && !layout_read(bytes, (size_t)size, &layout), "read the declaration");
    return layout;
}

static void print(const struct result *result)
{
    const struct writer_options options = {
        .view = &(struct view){0}, .format = format_named("json"), .standard = STDOUT_FILENO};
    struct writer *writer;

    check(!writer_open(&options, &writer) && !writer_write(writer, result, true),
          "write the result");
    writer_close(writer);
}

int main(int argc, char **argv)
{
    struct decode_options options = {0};
    struct decoding decoding = {.options = &options, .result = result_new()};
    struct vmt_selection *selection;
    struct baseline baseline = {0};
    struct snapshot *snapshot;
    struct request request;
    struct gaps gaps = {0};
    char reason[256];
    int fd;

    check(argc >= 4 && decoding.result, "start");
    decoding.layout = read_layout(argv[1]);
    check(!vmt_selection_parse(decoding.layout, argv[3], &selection, reason, sizeof(reason)),
          "parse the set");
    options.selection = selection;
    for (int i = 4; i < argc; i++)
        options.by |= by_from_name(argv[i]);
    options.regions = options.by & BY_REGION;
    request = plan_request(&options, decoding.layout);
    decoding.wants = request.selected;

    fd = open(argv[2], O_RDONLY);
    check(
        !snapshot_read(&(struct block_source){read_file, &fd, VMT_PAGE}, request.parts, &snapshot),
        "read the block");
    decoding.process =
        (struct key){.by = options.by & BY_SCRIPT, .script = decode_script(snapshot)};
    check(!decode_block(&decoding, &baseline, snapshot, true), "decode the block");
    gaps_add_faults(&gaps, &decoding.faults, 1);
    gaps_report(&gaps, 0, decoding.result);
    print(decoding.result);
    return EXIT_SUCCESS;
}
