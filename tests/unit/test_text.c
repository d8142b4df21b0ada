/* Escaping, numbers and the interner. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/interner.h"
#include "base/text.h"

static void assert_copy(char *copy, const char *expected)
{
    assert_string_equal(copy, expected);
    free(copy);
}

TEST(invalid_utf8_is_spelled_out)
{
    static const char *const cases[][2] = {
        {"gr\xc3\xb6\xc3\x9f \xf0\x9f\x90\x8d\n", "gr\xc3\xb6\xc3\x9f \xf0\x9f\x90\x8d\n"},
        {"caf\xe9.py", "caf\\xe9.py"},
        {"\xe5\x90", "\\xe5\\x90"},                   /* cut short */
        {"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
        {"\xed\xb2\x80", "\\udc80"},                  /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past U+10FFFF */
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_copy(text_valid_copy(cases[i][0]), cases[i][1]);
        assert_int_equal(text_is_valid(cases[i][0]), i == 0);
    }
}

TEST(any_bytes_become_printable_once_and_for_all)
{
    unsigned seed = 1;

    assert_copy(text_printable_copy("\033[1m\x7f\xc2\x9b"), "\\x1b[1m\\x7f\\u009b");
    for (int round = 0; round < 20000; round++) {
        char bytes[9] = "";

        for (size_t i = 0; i < sizeof(bytes) - 1; i++)
            bytes[i] = (char)rand_r(&seed);

        char *printable = text_printable_copy(bytes);
        assert_true(text_is_valid(printable));
        for (const char *at = printable; *at; at++)
            assert_true((unsigned char)*at >= ' ');
        assert_copy(text_printable_copy(printable), printable);
        free(printable);
    }
}

TEST(a_cut_is_marked_and_splits_no_character)
{
    char text[] = "a\xe5\x90\x8d\xe5\x89\x8d";

    text_shorten(text, 7);
    assert_int_equal(strlen(text), 7);
    text_shorten(text, 6);
    assert_string_equal(text, "a...");
}

TEST(counts_go_up_to_64_bits)
{
    char buffer[TEXT_COUNT_SIZE];
    uint64_t count;

    assert_string_equal(text_count(buffer, 0), "0");
    assert_string_equal(text_count(buffer, 100000), "100,000");
    assert_string_equal(text_count(buffer, UINT64_MAX), "18,446,744,073,709,551,615");
    assert_string_equal(text_parse_count("18446744073709551615,", &count), ",");
    assert_int_equal(count, UINT64_MAX);
    assert_null(text_parse_count("18446744073709551616", &count));
    assert_null(text_parse_count("36893488147419103232", &count));
    assert_null(text_parse_count("-1", &count));
}

TEST(interned_strings_keep_their_numbers_and_addresses)
{
    enum { COUNT = 50000 };
    struct interner interner = {0};
    uint32_t number;

    assert_false(interner_find(&interner, "", 0, &number));
    assert_int_equal(interner_add(&interner, "", 0), 0);

    const char *first = interner.entries[0].bytes;
    for (uint32_t i = 1; i < COUNT; i++)
        assert_int_equal(interner_add(&interner, &i, sizeof(i)), i);
    for (uint32_t i = COUNT - 1; i > 0; i--)
        assert_int_equal(interner_add(&interner, &i, sizeof(i)), i);
    assert_int_equal(interner.count, COUNT);
    assert_ptr_equal(interner.entries[0].bytes, first);
    interner_clear(&interner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invalid_utf8_is_spelled_out),
        cmocka_unit_test(any_bytes_become_printable_once_and_for_all),
        cmocka_unit_test(a_cut_is_marked_and_splits_no_character),
        cmocka_unit_test(counts_go_up_to_64_bits),
        cmocka_unit_test(interned_strings_keep_their_numbers_and_addresses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
