/* Check, with tests that register themselves: TEST(name) { ... }. Each file is one test case. */
#pragma once

#include <check.h>
#include <stdint.h>

void test_register(const TTest *test, int repeats);

/* Runs the body with `_i` from 0 to `repeats` - 1. */
#define TEST_EACH(name, repeats)                                            \
    static void name##_body(int _i);                                        \
    [[gnu::constructor]] static void name##_register(void)                  \
    {                                                                       \
        static const TTest test = {#name, name##_body, __FILE__, __LINE__}; \
        test_register(&test, repeats);                                      \
    }                                                                       \
    static void name##_body(int _i [[maybe_unused]])

#define TEST(name) TEST_EACH(name, 1)

/* Like ck_assert_msg, but free when it holds (Check records each passed assertion in a file). */
#define EXPECT(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

/* A generator that starts from the same seed in every test. */
uint64_t test_random(void);
int64_t test_between(int64_t lowest, int64_t highest); /* both included */
void test_seed(uint64_t seed);
