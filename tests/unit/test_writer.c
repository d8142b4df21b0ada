/* Writing once an interval. */
#include "unit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/output.h"
#include "present/writer.h"

static char folder[] = "/tmp/vmtally-test-XXXXXX";
static char path[sizeof(folder) + sizeof("/out")];

static int make_folder(__attribute__((unused)) void **state)
{
    unsetenv("SUDO_UID");
    return mkdtemp(folder) && sprintf(path, "%s/out", folder) ? 0 : -1;
}

static int remove_folder(__attribute__((unused)) void **state)
{
    unlink(path);
    return rmdir(folder);
}

static const char *content(void)
{
    static char text[8192];
    FILE *file = fopen(path, "r");

    assert_non_null(file);
    text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
    fclose(file);
    return text;
}

static struct writer *open_writer(const struct format *format, const struct view *view)
{
    struct writer *writer;

    assert_ok(writer_open(
        &(struct writer_options){.view = view, .format = format, .path = path, .intervals = true},
        &writer));
    return writer;
}

/* Half a second in which one script added `count` to a counter. */
static void write_counter(struct writer *writer, const char *counter, const char *script,
                          uint64_t count, bool last)
{
    struct result *result = result_new();

    result->nanoseconds = 500000000;
    assert_ok(result_add(result, counter, count));
    assert_ok(
        result_add_row(result, &(struct key){.by = BY_SCRIPT, .script = script}, counter, count));
    assert_ok(writer_write(writer, result, last));
    result_free(result);
}

static void write_interval(struct writer *writer, const char *script, uint64_t count)
{
    write_counter(writer, "event.raise", script, count, false);
}

TEST(json_has_a_line_for_each_interval)
{
    struct writer *writer = open_writer(&format_json, &(struct view){0});

    write_interval(writer, "a.py", 1);
    write_interval(writer, "a.py", 2);

    const char *second = strchr(content(), '\n') + 1;
    assert_non_null(strstr(second, "\"counts\": {\"event.raise\": 2}"));
    assert_null(strstr(second, "\"event.raise\": 1"));
    assert_string_equal(strchr(second, '\n'), "\n");
    writer_close(writer);
}

TEST(csv_has_one_header)
{
    struct writer *writer = open_writer(&format_csv, &(struct view){0});

    write_interval(writer, "a.py", 1);
    write_interval(writer, "b.py", 2);
    assert_string_equal(content(), "seconds,script,counter,count\n"
                                   "0.500,a.py,event.raise,1\n"
                                   "1.000,b.py,event.raise,2\n");
    writer_close(writer);
}

TEST(prometheus_series_never_fall)
{
    struct writer *writer = open_writer(&format_prometheus, &(struct view){.top = 1});

    write_interval(writer, "small.py", 1);
    write_interval(writer, "large.py", 100);
    write_interval(writer, "small.py", 2);
    assert_non_null(strstr(content(), "_total{event=\"raise\",script=\"small.py\"} 3\n"));
    assert_non_null(strstr(content(), "_total{event=\"raise\",script=\"\"} 100\n"));
    assert_non_null(strstr(content(), "vmtally_counted_seconds_total 1.500000000\n"));
    assert_null(strstr(content(), "} 1\n"));
    writer_close(writer);
}

TEST(prometheus_series_start_at_zero_and_catch_up)
{
    struct writer *writer = open_writer(&format_prometheus, &(struct view){0});

    write_interval(writer, "a.py", 500);
    assert_non_null(strstr(content(), "{event=\"raise\",script=\"a.py\"} 0\n"));
    write_counter(writer, "gc.1.pauses_under_1ms", "a.py", 7, false);
    assert_non_null(strstr(content(), "{event=\"raise\",script=\"a.py\"} 500\n"));
    assert_non_null(strstr(content(), "_count{generation=\"1\",script=\"a.py\"} 0\n"));
    write_counter(writer, "miss.CALL_LEN", "b.py", 9, true);
    assert_non_null(strstr(content(), "_count{generation=\"1\",script=\"a.py\"} 7\n"));
    assert_non_null(strstr(content(), "{opcode=\"CALL_LEN\",script=\"b.py\"} 9\n"));
    writer_close(writer);
}

TEST(a_stream_that_runs_out_of_room_keeps_whole_records)
{
    struct output *output;
    struct rlimit before;

    assert_ok(output_open(path, STDOUT_FILENO, OUTPUT_STREAM, &output));
    assert_ok(output_write(output, "first\n", 6));
    assert_ok(getrlimit(RLIMIT_FSIZE, &before));

    /* The limit is on stderr's file too, so its signal must not end the test. */
    signal(SIGXFSZ, SIG_IGN);
    assert_ok(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, before.rlim_max}));
    int err = output_write(output, "second\n", 7);
    assert_ok(setrlimit(RLIMIT_FSIZE, &before));

    assert_true(err < 0);
    assert_ok(output_write(output, "third\n", 6));
    assert_string_equal(content(), "first\nthird\n");
    output_close(output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_a_line_for_each_interval),
        cmocka_unit_test(csv_has_one_header),
        cmocka_unit_test(prometheus_series_never_fall),
        cmocka_unit_test(prometheus_series_start_at_zero_and_catch_up),
        cmocka_unit_test(a_stream_that_runs_out_of_room_keeps_whole_records),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
