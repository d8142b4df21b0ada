/* Reading an input and printing it again, for the harnesses of the two readers. */
#ifndef TESTS_FUZZ_INPUTS_H
#define TESTS_FUZZ_INPUTS_H

#include "fuzz.h"

#include <errno.h>

#include "base/text.h"
#include "input/content.h"
#include "model/view.h"
#include "present/print.h"

static inline struct result *view_as_saved(const struct result *result)
{
    return view_apply(&(struct view){.callees = CALLEES_IF_REGROUPED, .keeps_timeline = true},
                      result);
}

/* The viewed result, or NULL if the input was refused, which must be with a reason. */
static inline struct result *read_input(const char *bytes, size_t size)
{
    struct fault fault = {0};
    struct content_sum content = {0};
    struct result *viewed = NULL;

    content_add(bytes, size, &content, &fault);
    struct result *sum = content_finish(&content);
    REQUIRE(fault.error ? fault.reason[0] != '\0' : sum != NULL);
    if (!fault.error)
        viewed = view_as_saved(sum);
    result_free(sum);
    return viewed;
}

/* A format may refuse only a sum that overflows, or the lack of a timeline. */
static inline void print_with(const struct format *format, FILE *out, const struct result *result,
                              const struct findings *findings)
{
    struct printing printing = {.result = result,
                                .view = &(struct view){.top = 2},
                                .findings = findings,
                                .first_by = result->by,
                                .first_callees = result->with_callees != NULL,
                                .first_estimates = result->estimated.count > 0,
                                .totals = result_new()};

    REQUIRE(printing.totals);
    int err = print_result_as(format, out, &printing);
    REQUIRE(!err || err == -EOVERFLOW || (err == -ENODATA && !result->timeline));
    result_free(printing.totals);
}

static inline void print_as(const struct format *format, FILE *out, const struct result *result)
{
    print_with(format, out, result, NULL);
}

static inline void print_json(FILE *out, const struct result *result)
{
    print_as(&format_json, out, result);
}

/* What `print` writes, to free. It must be text that cannot steer a terminal. */
static inline char *printed(void (*print)(FILE *, const struct result *),
                            const struct result *result)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    REQUIRE(out);
    print(out, result);
    REQUIRE(fclose(out) == 0);
    REQUIRE(strlen(text) == size && text_is_valid(text) && !strpbrk(text, "\033\a\r"));
    return text;
}

/* What was printed can be read, and then prints the same. */
static inline void require_round_trip(void (*print)(FILE *, const struct result *),
                                      const struct result *result)
{
    char *first = printed(print, result);
    struct result *again = read_input(first, strlen(first));

    REQUIRE(again);
    char *second = printed(print, again);
    REQUIRE(strcmp(first, second) == 0);
    free(first);
    free(second);
    result_free(again);
}

#endif
